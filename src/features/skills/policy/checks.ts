import type { Damage, Loaded as LoadedWith } from '../../../config/loaded.js';
import { faultOfExecutable, faultOfPath } from '../../../config/on-disk.js';
import type { Problem } from '../../../config/problems.js';
import type { Env } from '../../../config/variables.js';
import { DISK_SKILL, RESTARTS_SERVICE, STEP_NAMES, type JsonObject } from '../../../contracts/skill.js';
import { didYouMean } from '../../../contracts/suggest.js';
import { CLASSES, type DiagnosisClass } from '../../../contracts/words.js';
import { faultOfSchema, fit } from '../json-schema.js';
import type { skillsKeys } from '../schema.js';
import { CATALOGUE, KNOWN_TAGS } from './catalogue.js';

type Loaded = LoadedWith<typeof skillsKeys>;

export const RESERVED_NAMES = ['page', 'rollback', ...CATALOGUE.map(({ name }) => name)];

export function* problems(loaded: Loaded, damage: Damage): Generator<Problem> {
  const declared = [...checkDeclared(loaded)];
  yield* declared;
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
  const { definitions } = settings.skills;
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
  const tags = new Set([...KNOWN_TAGS, ...[...definitions.values()].flatMap((skill) => skill.tags)]);
  for (const tag of Object.keys(config.policy?.tags ?? {})) {
    if (!tags.has(tag))
      yield { path: ['policy', 'tags', tag], message: `no skill has this tag${didYouMean(tag, tags)}` };
  }
}

function* checkRoutes(loaded: Loaded, damage: Damage): Generator<Problem> {
  const { config, settings } = loaded;
  const owners = [
    { base: ['defaults'], routes: config.defaults?.routes, lacksDisk: false },
    ...Object.entries(config.targets).map(([name, own]) => ({
      base: ['targets', name],
      routes: own?.routes,
      lacksDisk: !(settings.targets.get(name) ?? settings.patterns.get(name))?.disk && !damage.targets.has(name),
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
  const { definitions } = settings.skills;
  const definition = definitions.get(step);
  if (!definition) {
    const hint = didYouMean(step, ['page', ...definitions.keys()]);
    return `expected one of restart, shed, redeploy, page, or the name of a skill${hint}`;
  }
  if (definition.tags.includes(RESTARTS_SERVICE) && (cause === 'contention' || cause === 'external-load'))
    return `${step} is tagged ${RESTARTS_SERVICE}, so it cannot be routed for ${cause}, whose cause lies outside the target`;
  if (definition.kind !== 'declared') return undefined;
  const input = fit(definition.input, {}, 'input');
  return input.ok ? undefined : `a route gives ${step} no input, so its schema needs defaults (${input.fault})`;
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
}
