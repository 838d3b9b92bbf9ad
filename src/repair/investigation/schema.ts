import { z } from 'zod';
import { httpUrl } from '../../config/schema/network.js';
import * as v from '../../config/schema/values.js';
import type { Written } from '../../config/section.js';

const modelName = v.matching(/^[\w@/][\w.:/@+-]{0,199}$/, "a model's name");

const modelSchema = z.strictObject({
  provider: v.oneOf(['anthropic', 'openai']).describe('The protocol: openai also stands for any compatible server.'),
  model: modelName.describe('As its server knows it.'),
  ...v.optional({
    name: modelName.describe('What it is called in findings; by default the same as model.'),
    url: httpUrl.describe("The root of the API; by default the provider's hosted service."),
    apiKey: v.anyText.describe('It is never taken from the environment unless written as a variable here.'),
    timeout: v.duration.describe('For one request.'),
    maxTokens: v.numberIn('integer', 256, 64_000).describe('The longest answer.'),
  }),
});

const dataCheckSchema = z.strictObject({ command: v.command, ...v.optional({ timeout: v.duration }) });

/** The keys that this adds to `repair`. */
export const investigationKeys = {
  investigation: v.fields({
    perDay: v.numberIn('integer', 0, 1000).describe('How many investigations may start unasked in any 24 hours.'),
    after: v.durationOrZero.describe('How long after an incident opens its investigation may start.'),
  }),
  models: v.listOf(modelSchema).describe('The models to ask, cheapest first.'),
};

/** The keys that it adds to a target's `repair`. */
export const investigationTargetKeys = {
  dataChecks: z
    .record(v.plainName, dataCheckSchema)
    .describe('Commands that only read, and exit 0 if the data is sound. Their output is evidence.'),
};

declare module '../schema.js' {
  interface RepairConfig extends Written<typeof investigationKeys> {}
  interface TargetRepairConfig extends Written<typeof investigationTargetKeys> {}
}
