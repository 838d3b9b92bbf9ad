import { lazy, type Registry } from '../../cli/registry.js';

const verbs = (): Promise<typeof import('./cli.js')> => import('./cli.js');

export function register({ verb }: Registry): void {
  verb('investigate <incident>', 'look for the cause of an incident now, and print what is found')
    .option('--no-wait', 'return as soon as it is queued')
    .action(lazy(verbs, (v) => v.investigate));
  verb('models', 'check that each configured model can be reached; spends no tokens').action(
    lazy(verbs, (v) => v.models),
  );
}
