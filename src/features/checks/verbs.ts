import { lazy, type Registry } from '../../cli/registry.js';
import { BUNDLE_NAMES } from '../../contracts/words.js';

const verbs = (): Promise<typeof import('./cli.js')> => import('./cli.js');

export function register({ verb }: Registry): void {
  // The options belong to `checks`, wherever they stand, so `run` has to fetch them from there.
  const checks = verb(
    'checks',
    'show the last results of the check bundles ("check" validates the configuration)',
  ).action(lazy(verbs, (v) => v.show));
  verb(
    'run [bundle] [check]',
    `run every bundle, one of ${BUNDLE_NAMES.join(', ')}, or one check; exits 1 if any fails`,
    checks,
  ).action(lazy(verbs, (v) => v.run));
}
