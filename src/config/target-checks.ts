import { isDeepStrictEqual } from 'node:util';
import { isPattern, patternFor } from '../contracts/patterns.js';
import type { Target } from '../contracts/settings.js';
import { didYouMean } from '../contracts/suggest.js';
import { dependenciesOf } from './dependencies.js';
import type { Damage, Loaded } from './loaded.js';
import { checkProbe } from './probe-checks.js';
import type { KeyPath, Problem } from './problems.js';
import type { TargetConfig } from './schema/target.js';

const SUGGESTIONS_MAX = 100;

interface Member {
  readonly name: string;
  readonly how: 'pause' | 'stop' | 'limit';
  readonly path: KeyPath;
}

/** What is wrong within each target and pattern, and between them. */
export function* checkTargets(loaded: Loaded, damage: Damage): Generator<Problem> {
  const { config, settings } = loaded;
  yield* checkNames(loaded, damage);
  for (const target of [...settings.targets.values(), ...settings.patterns.values()]) {
    const own = config.targets[target.name] ?? {};
    yield* target.pattern ? checkPattern(target.name, own) : checkSingle(target, own, loaded, damage);
    for (const name of target.custom.keys()) {
      if (settings.actuators.has(name) || damage.sections.has('actuators')) continue;
      const message = `is not declared under actuators${didYouMean(name, [...settings.actuators.keys()])}`;
      yield { path: ['targets', target.name, 'custom', name], message };
    }
  }
}

function membersOf(victim: string, { shed }: TargetConfig): Member[] {
  const path = ['targets', victim, 'shed'];
  return [
    ...(['pause', 'stop'] as const).flatMap((how) =>
      (shed?.[how] ?? []).map((name, at) => ({ name, how, path: [...path, how, at] })),
    ),
    ...Object.keys(shed?.limit ?? {}).map((name) => ({ name, how: 'limit' as const, path: [...path, 'limit', name] })),
  ];
}

function* checkNames({ config, settings, quote }: Loaded, damage: Damage): Generator<Problem> {
  let unknown = 0;
  for (const [name, own] of Object.entries(config.targets)) {
    const references = [
      ...(own?.dependsOn ?? []).map((other, at) => ({ name: other, path: ['targets', name, 'dependsOn', at] })),
      ...(isPattern(name) ? [] : membersOf(name, own ?? {})),
    ];
    for (const { name: other, path } of references) {
      if (settings.targets.has(other) || damage.targets.has(other)) continue;
      const others = ++unknown > SUGGESTIONS_MAX ? [] : [...settings.targets.keys()].filter((it) => it !== name);
      const hint = didYouMean(other, others);
      const fault = settings.patterns.has(other)
        ? 'is a pattern, and nothing may depend on one or shed it'
        : hint === '' && patternFor(settings.patterns, other)
          ? 'is only an instance of a pattern; declare it as a target of its own'
          : `is not a target${hint}`;
      yield { path, message: `${quote(path, other)} ${fault}` };
    }
  }
}

function* checkPattern(name: string, own: TargetConfig): Generator<Problem> {
  const { process, docker, pidfile, probe, files, exec, shed } = own;
  const forOneTarget = {
    process,
    docker,
    pidfile,
    probe,
    files: files?.length,
    'exec.every': exec?.every,
    'shed.pause': shed?.pause?.length,
    'shed.stop': shed?.stop?.length,
    'shed.limit': Object.keys(shed?.limit ?? {}).length,
  };
  for (const [key, given] of Object.entries(forOneTarget)) {
    const message = 'cannot be set on a pattern, whose instances come and go';
    if (given) yield { path: ['targets', name, ...key.split('.')], message };
  }
}

function* checkSingle(target: Target, own: TargetConfig, loaded: Loaded, damage: Damage): Generator<Problem> {
  const path = ['targets', target.name];
  if (own.instances) {
    yield { path: [...path, 'instances'], message: 'is only for a pattern: a name with a "*", such as "worker-*"' };
  }
  if (own.pidfile && own.process) {
    yield { path: [...path, 'pidfile'], message: 'cannot be combined with process, whose pid remedyd already knows' };
  }
  yield* checkShed(target, membersOf(target.name, own), loaded, damage);
  yield* checkFiles(target);
  yield* checkProbe(target, loaded);
}

function* checkShed(victim: Target, members: Member[], { settings }: Loaded, damage: Damage): Generator<Problem> {
  if (members.length === 0) return;
  const needed = [...dependenciesOf(victim, settings.targets)].flatMap((name) => settings.targets.get(name) ?? []);
  const listed = new Map<string, Member['how']>();
  for (const { name, how, path } of members) {
    const member = settings.targets.get(name);
    if (!member) continue;
    const first = listed.get(name) ?? how;
    listed.set(name, first);
    const message =
      first === how
        ? (harmOf(member, victim, needed) ?? (damage.targets.has(name) ? undefined : lackOf(member, how)))
        : `"${name}" is in both ${first} and ${how}; choose one`;
    if (message) yield { path, message };
  }
}

/** How shedding `member` would hurt the target that it is meant to help. */
function harmOf(member: Target, victim: Target, needed: readonly Target[]): string | undefined {
  if (member === victim) return 'a target cannot shed itself';
  const lead = `"${member.name}" cannot be shed, because`;
  if (needed.includes(member)) return `${lead} "${victim.name}" depends on it`;
  const selector = member.process ? undefined : member.docker?.selector;
  const sharer = selector && [victim, ...needed].find(({ docker }) => isDeepStrictEqual(docker?.selector, selector));
  if (!sharer) return undefined;
  const why = sharer === victim ? '' : `, which "${victim.name}" depends on`;
  return `${lead} it shares its container with "${sharer.name}"${why}`;
}

function lackOf({ name, process, docker }: Target, how: Member['how']): string | undefined {
  if (!process && !docker) return `"${name}" cannot be shed, because it has no process and no container`;
  if (how === 'stop' && !process) return `"${name}" has no process to stop; for a container, use pause or limit`;
  if (how === 'limit' && process) return `"${name}" has a process, and limit is for containers; use pause or stop`;
  return undefined;
}

function* checkFiles({ name, files }: Target): Generator<Problem> {
  const taken = new Set<string>();
  for (const [at, file] of files.entries()) {
    const path = ['targets', name, 'files', at];
    if (file.path === file.from)
      yield { path, message: 'path and from are the same file, so nothing could be put back' };
    else if (taken.has(file.path)) yield { path, message: 'an earlier entry has the same path' };
    taken.add(file.path);
  }
}
