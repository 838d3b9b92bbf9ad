import { lazy, type Registry } from '../../cli/registry.js';

const verbs = (): Promise<typeof import('./cli.js')> => import('./cli.js');

export function register({ verb }: Registry): void {
  verb('open [incident]', 'open the Health page in a browser, signed in')
    .option('--print', 'print the one-time link instead')
    .action(lazy(verbs, (v) => v.open));
  verb('whoami', 'show the name and roles of the token in use').action(lazy(verbs, (v) => v.whoAmI));
  verb('health', 'show how well the daemon and its parts are; exits 1 if one is failing').action(
    lazy(verbs, (v) => v.health),
  );
  verb('issues', 'list what needs a person, most urgent first')
    .option('--limit <count>', 'how many (100)')
    .action(lazy(verbs, (v) => v.issues));
  verb('events', 'print what changes, as it happens').action(lazy(verbs, (v) => v.events));
}
