import {
  DISK_SKILL,
  PAUSES_SERVICE,
  REBALANCE_SKILL,
  RESTARTS_SERVICE,
  STABILISE_SKILL,
  type JsonObject,
} from '../../../contracts/skill.js';
import { BEHAVIOUR_SKILL, CONNECTIVITY_SKILL, type Definition } from '../settings.js';

/** A skill before the policy is applied to it. */
export type Entry = Omit<Definition, 'permission' | 'rate' | 'rule'>;

const MODIFIES_STORAGE = 'modifies_storage';
export const DESTROYS_DATA = 'destroys_data';
const MODIFIES_CONFIG = 'modifies_config';
const READ_ONLY = 'read_only';
export const KNOWN_TAGS = [
  RESTARTS_SERVICE,
  PAUSES_SERVICE,
  MODIFIES_STORAGE,
  MODIFIES_CONFIG,
  DESTROYS_DATA,
  READ_ONLY,
];

const object = (properties: JsonObject): JsonObject => ({ type: 'object', properties, additionalProperties: false });
const field = (type: string, description: string, more: JsonObject = {}): JsonObject => ({
  type,
  description,
  ...more,
});
const percent = (description: string): JsonObject => field('number', description, { minimum: 0, maximum: 100 });
const lines = (description: string): JsonObject => field('array', description, { items: { type: 'string' } });

export const NO_INPUT = object({});

const PLAIN = { input: NO_INPUT, repeatable: false, heavy: false, destroys: null, commands: null };
const ACTION = { ...PLAIN, kind: 'action', safety: 'moderate', steps: [], output: object({}) } as const;
const BUILT_IN = { ...PLAIN, kind: 'built-in', safety: 'moderate', steps: ['scan'] } as const;
const INSPECTION = {
  ...BUILT_IN,
  safety: 'safe',
  tags: [READ_ONLY],
  output: object({
    passed: field('integer', 'How many checks passed.'),
    findings: lines('The checks that did not, and why.'),
  }),
} as const;

export const CATALOGUE: readonly Entry[] = [
  { ...ACTION, name: 'restart', description: 'Restart the target.', tags: [RESTARTS_SERVICE] },
  { ...ACTION, name: 'shed', description: 'Make lower-priority work yield for a while.', tags: [PAUSES_SERVICE] },
  {
    ...ACTION,
    name: 'redeploy',
    description: 'Deploy the target again from its declaration.',
    tags: [RESTARTS_SERVICE, MODIFIES_CONFIG],
  },
  { ...INSPECTION, name: CONNECTIVITY_SKILL, description: 'Try the bus, the probes, the rungs and the channels.' },
  {
    ...BUILT_IN,
    name: DISK_SKILL,
    description: 'Archive or delete declared files, oldest first, until use is under the goal.',
    tags: [MODIFIES_STORAGE],
    steps: ['scan', 'remediate', 'verify'],
    repeatable: true,
    input: object({ goal: percent("In place of the target's disk.goal, in percent.") }),
    output: object({
      usedPercent: percent('How full the filesystem is afterwards.'),
      files: field('integer', 'How many files went.'),
      bytes: field('integer', 'Their size.'),
      removed: lines('The first of them.'),
      skipped: lines('The first of what was passed over, and why.'),
      record: { type: ['string', 'null'], description: 'The file that lists all that went.' },
    }),
  },
  {
    ...BUILT_IN,
    name: STABILISE_SKILL,
    description: 'Check the target, restart it only if it does not serve, and check again.',
    tags: [RESTARTS_SERVICE],
    output: object({ serving: field('boolean', 'Whether it served before anything was done.') }),
  },
  {
    ...BUILT_IN,
    name: REBALANCE_SKILL,
    description: 'Shed lower-priority work if the pressure is sustained.',
    tags: [PAUSES_SERVICE],
    output: object({
      samples: field('integer', 'How often it looked.'),
      pressed: field('integer', 'How often it saw pressure.'),
    }),
  },
  {
    ...INSPECTION,
    name: BEHAVIOUR_SKILL,
    description: "Look in remedyd's own work for stalled plans and remedies that keep failing.",
  },
];
