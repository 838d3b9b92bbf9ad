import { z } from 'zod';
import { accessKeys } from './config-access.js';
import { checksKeys } from './config-checks.js';
import { alertRuleSchema } from './config-detectors.js';
import { dockerSchema } from './config-docker.js';
import { fleetKeys } from './config-fleet.js';
import { httpUrl, listenAddress, natsSchema } from './config-network.js';
import { notifyKeys } from './config-notify.js';
import { mode, policySchema } from './config-policy.js';
import { repairSchema } from './config-repair.js';
import { actuatorName, actuatorSchema, subjectToken } from './config-rungs.js';
import { skillsKeys } from './config-skills.js';
import { nameOrPattern, targetSchema } from './config-target.js';
import { durationOrZero, flag, numberIn, oneOf, optional, path, section } from './config-values.js';

/** Top-level keys that are not read: `x-*` holds anchors, and `$schema` is for editors. */
export const IGNORED_KEY = /^(x-|\$schema$)/;

const settingsSchema = z
  .strictObject({
    ...optional({
      version: numberIn('integer', 1, 1),
      name: subjectToken.describe("This daemon's name in subjects."),
      state: path.describe('The state folder.'),
      listen: listenAddress.describe('The address of the API.'),
      url: httpUrl.describe('Where people reach the daemon, for links in pages.'),
      mode,
      onShutdown: oneOf(['stop', 'keep']).describe('What SIGTERM does to children.'),
      history: section({ keep: numberIn('integer', 0, 10_000_000).describe('How many closed incidents are kept.') }),
      nats: natsSchema.describe('Left out, an in-process bus serves.'),
      docker: dockerSchema.describe('The gate before the Docker engine, which is closed by default.'),
      actuators: z.record(actuatorName, actuatorSchema).describe('Actuators of your own, by name.'),
      ...notifyKeys,
      ...accessKeys,
      ...skillsKeys,
      ...checksKeys,
      ...fleetKeys,
      repair: repairSchema.describe('What is done about faults that no restart mends.'),
      storm: section({
        enabled: flag,
        minTargets: numberIn('integer', 2, 100_000),
        share: numberIn('number', 0.1, 0.99),
        cooldown: durationOrZero,
      }).describe('When so many targets look ill together that disturbing them is held.'),
      drills: section({ enabled: flag }).describe('Whether simulated incidents may be sent round the loop.'),
      alerts: z.array(alertRuleSchema).describe('What alerts mean. The first match wins.'),
      defaults: policySchema.describe('A target may override each of these, field by field.'),
    }),
    targets: z.record(nameOrPattern, targetSchema.nullable()).describe('What is looked after, by name.'),
  })
  .meta({ description: 'The configuration of remedyd.', patternProperties: { [IGNORED_KEY.source]: {} } });

function withoutIgnoredKeys(input: unknown): unknown {
  if (typeof input !== 'object' || input === null || Array.isArray(input)) return input;
  return Object.fromEntries(Object.entries(input).filter(([key]) => !IGNORED_KEY.test(key)));
}

/** remedyd.yaml once its variables are filled in. Defaults are applied by the loader. */
export const configSchema = z.preprocess(withoutIgnoredKeys, settingsSchema);
export type Config = z.output<typeof configSchema>;
