import { z } from 'zod';
import { httpUrl } from '../../config/schema/network.js';
import {
  anyText,
  command,
  duration,
  durationOrZero,
  fields,
  listOf,
  matching,
  numberIn,
  oneOf,
  optional,
  plainName,
} from '../../config/schema/values.js';
import type { Written } from '../../config/section.js';

const modelName = matching(/^[\w@/][\w.:/@+-]{0,199}$/, "a model's name");

const modelSchema = z.strictObject({
  provider: oneOf(['anthropic', 'openai']).describe('The protocol: openai also stands for any compatible server.'),
  model: modelName.describe('As its server knows it.'),
  ...optional({
    name: modelName.describe('What it is called in findings; by default the same as model.'),
    url: httpUrl.describe("The root of the API; by default the provider's hosted service."),
    apiKey: anyText.describe('It is never taken from the environment unless written as a variable here.'),
    timeout: duration.describe('For one request.'),
    maxTokens: numberIn('integer', 256, 64_000).describe('The longest answer.'),
  }),
});

const dataCheckSchema = z.strictObject({ command, ...optional({ timeout: duration }) });

/** The keys that this adds to `repair`. */
export const investigationKeys = {
  investigation: fields({
    perDay: numberIn('integer', 0, 1000).describe('How many investigations may start unasked in any 24 hours.'),
    after: durationOrZero.describe('How long after an incident opens its investigation may start.'),
  }),
  models: listOf(modelSchema).describe('The models to ask, cheapest first.'),
};

/** The keys that it adds to a target's `repair`. */
export const investigationTargetKeys = {
  dataChecks: z
    .record(plainName, dataCheckSchema)
    .describe('Commands that only read, and exit 0 if the data is sound. Their output is evidence.'),
};

declare module '../schema.js' {
  interface RepairConfig extends Written<typeof investigationKeys> {}
  interface TargetRepairConfig extends Written<typeof investigationTargetKeys> {}
}
