import { sortByDependency } from './dependencies.js';
import type { Damage, Loaded } from './loaded.js';
import { checkFile } from './on-disk.js';
import type { Problem } from './problems.js';
import type { TargetSection } from './section.js';
import { checkTargets } from './target-checks.js';
import { checkEachTarget } from './target-scope.js';
import { checkTls } from './tls.js';

/** What is wrong between keys. */
export function crossCheck(loaded: Loaded, damage: Damage, sections: readonly TargetSection[]): Problem[] {
  const { config, settings } = loaded;
  const declared = Object.keys(config.targets).flatMap((name) => settings.targets.get(name) ?? []);
  return [
    ...checkNats(loaded),
    ...sortByDependency(declared).cycles.map((cycle) => ({
      path: ['targets', cycle[0] ?? '', 'dependsOn'],
      message: `dependency cycle: ${cycle.join(' -> ')}`,
    })),
    ...checkTargets(loaded, damage),
    ...sections.flatMap((section) => [...(section.problems?.(loaded, damage) ?? [])]),
    ...checkEachTarget(loaded, (target, scope) =>
      sections.flatMap((each) => [...(each.targetProblems?.(target, scope) ?? [])]),
    ),
  ];
}

function* checkNats({ config, settings, quote }: Loaded): Generator<Problem> {
  const { nats } = settings;
  if (!nats) return;
  if (nats.token && nats.user) yield { path: ['nats', 'token'], message: 'give either token or user, not both' };
  if (config.nats?.password && config.nats.pass) {
    yield { path: ['nats', 'pass'], message: 'is another spelling of password; give only one' };
  }
  if (nats.password && !nats.user) yield { path: ['nats', 'user'], message: 'is required with a password' };
  yield* checkFile(['nats', 'creds'], nats.credsFile, quote);
  yield* checkTls(['nats', 'tls'], nats.tls ?? {}, quote);
}
