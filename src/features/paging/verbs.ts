import { lazy, type Registry } from '../../cli/registry.js';

const verbs = (): Promise<typeof import('./cli.js')> => import('./cli.js');

export function register({ verb, group }: Registry): void {
  const notify = group('notify', 'see and try the channels that get pages');
  verb('status', 'show each channel, and why it fails if it does', notify).action(lazy(verbs, (v) => v.status));
  verb('test [channel]', 'send a test message to one channel, or to all; exits 1 if one fails', notify).action(
    lazy(verbs, (v) => v.test),
  );
}
