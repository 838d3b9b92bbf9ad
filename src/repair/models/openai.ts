import OpenAI from 'openai';
import { didYouMean } from '../../contracts/suggest.js';
import type { ModelSettings, Provider } from './port.js';
import { clientOptions } from './transport.js';

const connect = (model: ModelSettings): OpenAI =>
  new OpenAI({ ...clientOptions(model), organization: null, project: null, adminAPIKey: null });

export const provider: Provider = {
  async complete(model, { system, user, schema }) {
    const { choices } = await connect(model).chat.completions.create({
      model: model.model,
      max_completion_tokens: model.maxTokens,
      messages: [
        { role: 'system', content: system },
        { role: 'user', content: user },
      ],
      response_format: { type: 'json_schema', json_schema: { name: 'answer', schema, strict: true } },
    });
    const [choice] = choices;
    if (choice?.finish_reason === 'length') return { failure: 'truncated', detail: 'it stopped with length' };
    if (choice?.finish_reason === 'content_filter')
      return { failure: 'declined', detail: 'it stopped with content_filter' };
    if (choice?.message.refusal) return { failure: 'declined', detail: choice.message.refusal };
    const text = choice?.message.content;
    return { text: typeof text === 'string' ? text : '' };
  },

  /** More compatible servers list their models than describe one. */
  async whyUnavailable(model) {
    const known = (await connect(model).models.list()).data.map(({ id }) => id);
    if (known.includes(model.model) || known.includes(`${model.model}:latest`)) return null;
    return `the server does not list ${model.model}${didYouMean(model.model, known)}`;
  },
};
