import { z } from 'zod';
import { schedule, timezone } from '../../config/schema/cron.js';
import {
  command,
  duration,
  environment,
  fields,
  flag,
  listOf,
  matching,
  numberIn,
  oneOf,
  optional,
  path,
  percent,
  plainName,
  size,
  text,
} from '../../config/schema/values.js';
import { PERMISSIONS, SAFETY_LEVELS } from '../../contracts/skill.js';

const TAG = /^[a-z][a-z0-9_]{0,63}$/;
const TAG_RULE = 'a tag in lower case, such as modifies_storage';

const jsonSchema = z.record(z.string(), z.unknown());

const skillSchema = fields({
  description: text('a description'),
  tags: listOf(matching(TAG, TAG_RULE)).describe('Its side effects, such as restarts_service or modifies_storage.'),
  safety: oneOf(SAFETY_LEVELS),
  scan: command,
  remediate: command,
  verify: command,
  input: jsonSchema.describe('A JSON Schema for the object that it is given.'),
  output: jsonSchema.describe(
    'A JSON Schema for the object that remediate prints, or scan where there is no remediate.',
  ),
  cwd: path,
  env: environment,
  timeout: duration.describe('How long each step may take.'),
  repeatable: flag.describe('Whether remediate may be run again after the daemon died during it.'),
  heavy: flag.describe('It waits for a maintenance window, and runs at low priority under a memory limit.'),
}).refine(({ scan, remediate }) => Boolean(scan ?? remediate), 'needs a scan or a remediate command');
export type SkillConfig = z.output<typeof skillSchema>;

const permission = oneOf(PERMISSIONS);
const longRule = fields({
  permission,
  rate: z
    .strictObject({ max: numberIn('integer', 1, 100_000), window: duration })
    .describe('At most `max` automatic runs in any `window`, over all targets.'),
});
export type RuleConfig = z.output<typeof longRule>;
const rule = z.union([permission.transform((only): RuleConfig => ({ permission: only })), longRule]);

const windowSchema = z.strictObject({ schedule, for: duration, ...optional({ timezone }) });

/** The keys that skills and their policy add to the top level. */
export const skillsKeys = {
  skills: z.record(plainName, skillSchema).describe('Skills of your own, by name.'),
  policy: fields({
    skills: z.record(plainName, rule),
    tags: z.record(z.string().regex(TAG, `expected ${TAG_RULE}`), rule),
    safety: fields({ safe: rule, moderate: rule, dangerous: rule }),
    maxPlans: numberIn('integer', 1, 1000).describe('How many plans run at once.'),
    approvalTtl: duration.describe('How long a request for approval stands.'),
    maintenance: fields({
      windows: z.array(windowSchema).describe('When heavy work may start by itself. With none, it always may.'),
      nice: numberIn('integer', 0, 19).describe('How far the CPU priority of heavy work is lowered.'),
      memory: size.describe('The memory that each process of heavy work may take.'),
    }),
  }).describe('What may run by itself. A rule for a skill beats one for a tag, which beats one for a safety level.'),
};

/** The keys that they add to a target. */
export const skillsTargetKeys = {
  rebalance: fields({
    sustain: duration.describe('How long the pressure is watched before anything is shed.'),
    pressure: percent.describe("The share of time that the machine's work must spend waiting."),
  }).describe('What rebalance-load takes for sustained pressure.'),
};

declare module '../../config/section.js' {
  interface FeatureConfig extends Written<typeof skillsKeys> {}
  interface TargetFeatureConfig extends Written<typeof skillsTargetKeys> {}
}
