import { existsSync, realpathSync } from 'node:fs';
import type { Damage, Loaded } from '../../../config/loaded.js';
import { faultOfExecutable, faultOfPath } from '../../../config/on-disk.js';
import type { KeyPath, Problem } from '../../../config/problems.js';
import type { Env } from '../../../config/variables.js';
import { isPattern } from '../../../contracts/patterns.js';
import { DISK_SKILL, RESTARTS_SERVICE, STEP_NAMES, type JsonObject } from '../../../contracts/skill.js';
import { didYouMean } from '../../../contracts/suggest.js';
import { CLASSES, type DiagnosisClass } from '../../../contracts/words.js';
import { faultOfSchema, fit } from '../json-schema.js';
import { CATALOGUE, KNOWN_TAGS } from './catalogue.js';

export const RESERVED_NAMES = ['page', 'rollback', ...CATALOGUE.map(({ name }) => name)];

export function* problems(loaded: Loaded, damage: Damage): Generator<Problem> {
  const declared = [...checkDeclared(loaded)];
  yield* declared;
  yield* checkDisks(loaded);
  if (damage.sections.has('skills') || declared.length > 0) return;
  yield* checkRules(loaded);
  yield* checkRoutes(loaded, damage);
}

function* checkDeclared({ config }: Loaded): Generator<Problem> {
  for (const [name, own] of Object.entries(config.skills ?? {})) {
    if (RESERVED_NAMES.includes(name))
      yield { path: ['skills', name], message: 'this name is built in; choose another' };
    for (const key of ['input', 'output'] as const) {
      const message = own[key] && faultOfSchema(own[key] as JsonObject);
      if (message) yield { path: ['skills', name, key], message };
    }
    if (own.verify && !own.remediate) yield { path: ['skills', name, 'verify'], message: 'needs a remediate command' };
  }
}

function* checkRules({ config, settings }: Loaded): Generator<Problem> {
  const { definitions, policy } = settings.skills;
  for (const [name, { permission }] of Object.entries(config.policy?.skills ?? {})) {
    const path = ['policy', 'skills', name];
    const definition = definitions.get(name);
    if (!definition) yield { path, message: `no skill has this name${didYouMean(name, definitions.keys())}` };
    else if (definition.destroys !== null && permission === 'automatic')
      yield {
        path,
        message: `can never be automatic, because its command ${definition.destroys}; write ask or manual`,
      };
  }
  // A misspelt tag would leave running by itself what was meant to be held back.
  const tags = new Set([...KNOWN_TAGS, ...[...policy.skills.values()].flatMap((skill) => skill.tags)]);
  for (const tag of Object.keys(config.policy?.tags ?? {})) {
    if (!tags.has(tag))
      yield { path: ['policy', 'tags', tag], message: `no skill has this tag${didYouMean(tag, tags)}` };
  }
}

function* checkRoutes(loaded: Loaded, damage: Damage): Generator<Problem> {
  const { config } = loaded;
  const owners = [
    { base: ['defaults'], routes: config.defaults?.routes, lacksDisk: false },
    ...Object.entries(config.targets).map(([name, own]) => ({
      base: ['targets', name],
      routes: own?.routes,
      lacksDisk: !own?.disk && !damage.targets.has(name),
    })),
  ];
  for (const { base, routes, lacksDisk } of owners) {
    for (const cause of CLASSES) {
      for (const [at, step] of (routes?.[cause] ?? []).entries()) {
        const message =
          step === DISK_SKILL && lacksDisk
            ? `${step} needs a disk section on the target`
            : faultOfStep(loaded, cause, step);
        if (message) yield { path: [...base, 'routes', cause, at], message };
      }
    }
  }
}

function faultOfStep({ settings }: Loaded, cause: DiagnosisClass, step: string): string | undefined {
  if (step === 'page') return undefined;
  const { policy, definitions } = settings.skills;
  const skill = policy.skills.get(step);
  const definition = definitions.get(step);
  if (!skill || !definition) {
    const hint = didYouMean(step, ['page', ...definitions.keys()]);
    return `expected one of restart, shed, redeploy, page, or the name of a skill${hint}`;
  }
  if (skill.tags.includes(RESTARTS_SERVICE) && (cause === 'contention' || cause === 'external-load'))
    return `${step} is tagged ${RESTARTS_SERVICE}, so it cannot be routed for ${cause}, whose cause lies outside the target`;
  if (definition.kind !== 'declared') return undefined;
  const input = fit(definition.input, {}, 'input');
  return input.ok ? undefined : `a route gives ${step} no input, so its schema needs defaults (${input.fault})`;
}

function* checkDisks({ settings }: Loaded): Generator<Problem> {
  for (const [name, { goalPercent, thresholdPercent }] of settings.skills.disks) {
    const path = ['targets', name, 'disk'];
    if (isPattern(name)) yield { path, message: 'a pattern cannot have a disk; declare it on a target of its own' };
    if (goalPercent >= thresholdPercent)
      yield { path, message: `goal (${goalPercent}%) must be under threshold (${thresholdPercent}%)` };
  }
}

export function* warnings({ settings, quote }: Loaded, env: Env): Generator<Problem> {
  for (const [name, { commands }] of settings.skills.definitions) {
    if (!commands) continue;
    const path = ['skills', name, 'cwd'];
    const fault = faultOfPath(commands.cwd, 'folder');
    if (fault) yield { path, message: `${quote(path, commands.cwd)} ${fault}` };
    for (const step of fault ? [] : STEP_NAMES) {
      const executable = commands.steps[step]?.[0];
      const message = executable && faultOfExecutable(executable, commands.cwd, commands.env.PATH ?? env.PATH);
      if (message) yield { path: ['skills', name, step], message };
    }
  }
  for (const [name, disk] of settings.skills.disks) {
    const at = (...rest: KeyPath): KeyPath => ['targets', name, 'disk', ...rest];
    if (!existsSync(disk.path)) yield { path: at('path'), message: `${quote(at('path'), disk.path)} does not exist` };
    for (const [index, { folder, archive }] of disk.clean.entries()) {
      for (const [key, place] of archive !== null && existsSync(archive)
        ? ([
            ['folder', folder],
            ['archive', archive],
          ] as const)
        : ([['folder', folder]] as const)) {
        const path = at('clean', index, key);
        const fault = faultOfPath(place, 'folder') ?? faultOfLink(place);
        if (fault) yield { path, message: `${quote(path, place)} ${fault}` };
      }
    }
  }
}

function faultOfLink(folder: string): string | undefined {
  const real = realpathSync(folder);
  return real === folder ? undefined : `leads through a symlink, which is never followed; write ${real}`;
}
