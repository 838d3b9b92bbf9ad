import Anthropic from '@anthropic-ai/sdk';
import type { ModelFailure } from '../../contracts/investigation-views.js';
import type { ModelSettings, Provider } from './port.js';
import { clientOptions } from './transport.js';

const UNUSABLE: Partial<Record<Anthropic.StopReason, ModelFailure>> = {
  max_tokens: 'truncated',
  refusal: 'declined',
  model_context_window_exceeded: 'overflow',
  schema_enforcement_failed: 'bad-schema',
};

/** The library would send the key as a bearer token, while `x-api-key` is the header that the protocol documents. */
const connect = (model: ModelSettings): Anthropic =>
  new Anthropic({ ...clientOptions(model), defaultHeaders: { authorization: null, 'x-api-key': model.apiKey } });

export const provider: Provider = {
  async complete(model, { system, user, schema }) {
    const { content, stop_reason: stop } = await connect(model).messages.create({
      model: model.model,
      max_tokens: model.maxTokens,
      system,
      messages: [{ role: 'user', content: user }],
      output_config: { format: { type: 'json_schema', schema } },
    });
    const failure = stop && UNUSABLE[stop];
    if (failure) return { failure, detail: `it stopped with ${stop}` };
    return { text: content.map((block) => (block.type === 'text' ? block.text : '')).join('') };
  },

  async whyUnavailable(model) {
    const { id } = await connect(model).models.retrieve(model.model);
    return id ? null : 'the answer does not describe a model';
  },
};
