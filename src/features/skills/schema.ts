import { z } from 'zod';
import { schedule, timezone } from '../../config/schema/cron.js';
import * as v from '../../config/schema/values.js';
import { PERMISSIONS, SAFETY_LEVELS } from '../../contracts/skill.js';

const TAG = /^[a-z][a-z0-9_]{0,63}$/;
const TAG_RULE = 'a tag in lower case, such as modifies_storage';

const jsonSchema = z.record(z.string(), z.unknown());

const skillSchema = v
  .fields({
    description: v.text('a description'),
    tags: v
      .listOf(v.matching(TAG, TAG_RULE))
      .describe('Its side effects, such as restarts_service or modifies_storage.'),
    safety: v.oneOf(SAFETY_LEVELS),
    scan: v.command,
    remediate: v.command,
    verify: v.command,
    input: jsonSchema.describe('A JSON Schema for the object that it is given.'),
    output: jsonSchema.describe(
      'A JSON Schema for the object that remediate prints, or scan where there is no remediate.',
    ),
    cwd: v.path,
    env: v.environment,
    timeout: v.duration.describe('How long each step may take.'),
    repeatable: v.flag.describe('Whether remediate may be run again after the daemon died during it.'),
    heavy: v.flag.describe('It waits for a maintenance window, and runs at low priority under a memory limit.'),
  })
  .refine(({ scan, remediate }) => Boolean(scan ?? remediate), 'needs a scan or a remediate command');
export type SkillConfig = z.output<typeof skillSchema>;

const permission = v.oneOf(PERMISSIONS);
const longRule = v.fields({
  permission,
  rate: z
    .strictObject({ max: v.numberIn('integer', 1, 100_000), window: v.duration })
    .describe('At most `max` automatic runs in any `window`, over all targets.'),
});
export type RuleConfig = z.output<typeof longRule>;
const rule = z.union([permission.transform((only): RuleConfig => ({ permission: only })), longRule]);

const windowSchema = z.strictObject({ schedule, for: v.duration, ...v.optional({ timezone }) });

/** The keys that skills and their policy add to the top level. */
export const skillsKeys = {
  skills: z.record(v.plainName, skillSchema).describe('Skills of your own, by name.'),
  policy: v
    .fields({
      skills: z.record(v.plainName, rule),
      tags: z.record(z.string().regex(TAG, `expected ${TAG_RULE}`), rule),
      safety: v.fields({ safe: rule, moderate: rule, dangerous: rule }),
      maxPlans: v.numberIn('integer', 1, 1000).describe('How many plans run at once.'),
      approvalTtl: v.duration.describe('How long a request for approval stands.'),
      maintenance: v.fields({
        windows: z.array(windowSchema).describe('When heavy work may start by itself. With none, it always may.'),
        nice: v.numberIn('integer', 0, 19).describe('How far the CPU priority of heavy work is lowered.'),
        memory: v.size.describe('The memory that each process of heavy work may take.'),
      }),
    })
    .describe('What may run by itself. A rule for a skill beats one for a tag, which beats one for a safety level.'),
};

export type PolicyRules = z.output<typeof skillsKeys.policy> | undefined;

/** The keys that they add to a target. */
export const skillsTargetKeys = {
  rebalance: v
    .fields({
      sustain: v.duration.describe('How long the pressure is watched before anything is shed.'),
      pressure: v.percent.describe("The share of time that the machine's work must spend waiting."),
    })
    .describe('What rebalance-load takes for sustained pressure.'),
};
