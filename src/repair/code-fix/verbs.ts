import { lazy, type Registry } from '../../cli/registry.js';

const verbs = (): Promise<typeof import('./cli.js')> => import('./cli.js');

export function register({ verb, group }: Registry): void {
  const fixes = group('code-fix', 'have a coding agent mend the code, test first, and review its work');
  verb('list', 'list code fixes, newest first', fixes).action(lazy(verbs, (v) => v.list));
  verb('start <incident>', 'set the agent to work on an incident', fixes)
    .option('--wait', 'wait for the checks, and exit 1 unless all of them pass')
    .action(lazy(verbs, (v) => v.start));
  verb('show <fix>', 'show a fix: each check, its diff and its fingerprint', fixes).action(lazy(verbs, (v) => v.show));
  verb('patch <fix>', 'print its diff, for git apply', fixes).action(lazy(verbs, (v) => v.patch));
  verb('approve <fix> <fingerprint>', 'approve its diff, and deploy it as a new generation', fixes)
    .option('--wait', 'wait for the verification, and exit 1 unless it is live')
    .action(lazy(verbs, (v) => v.approve));
  verb('reject <fix>', 'turn a fix down, or call it off', fixes).action(lazy(verbs, (v) => v.reject));
  verb('deliver <fix>', 'push an approved fix as a branch, and open its pull request', fixes).action(
    lazy(verbs, (v) => v.deliver),
  );
}
