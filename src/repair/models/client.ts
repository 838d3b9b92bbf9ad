import type { ModelCheck } from '../../contracts/investigation-views.js';
import { messageOf } from '../../text/errors.js';
import { clip } from '../../text/printable.js';
import type { Completion, Failure, ModelSettings, Prompt, Provider } from './port.js';

const CHECK_TIMEOUT_MS = 5000;
const DETAIL_MAX_CHARS = 4000;

const OVERFLOW =
  /prompt is too long|context[_ ](length|size|window)|maximum context|too many tokens|max_new_tokens|request_too_large/i;
const SPENT = /insufficient_quota|enforced_spend_limit_reached/;

/** Each library is large, so only the one that is needed is loaded. */
async function providerOf({ provider }: ModelSettings): Promise<Provider> {
  return (await (provider === 'anthropic' ? import('./anthropic.js') : import('./openai.js'))).provider;
}

/** Makes one request. It never rejects. */
export async function complete(model: ModelSettings, prompt: Prompt): Promise<Completion> {
  try {
    return await (await providerOf(model)).complete(model, prompt);
  } catch (error) {
    return failureOf(error);
  }
}

export async function checkModel(settings: ModelSettings): Promise<ModelCheck> {
  const { name, provider, model, timeoutMs } = settings;
  const problem = await providerOf(settings)
    .then((client) => client.whyUnavailable({ ...settings, timeoutMs: Math.min(timeoutMs, CHECK_TIMEOUT_MS) }))
    .catch((error: unknown) => failureOf(error).detail);
  return { name, provider, model, ok: problem === null, detail: problem ?? 'reachable' };
}

/** The errors of both libraries have the status and the body; with no answer they have the keys and no values. */
function failureOf(error: unknown): Failure {
  if (!(error instanceof Error && 'status' in error))
    return { failure: 'denied', detail: 'the server does not answer in this protocol; check provider and url' };
  const { status } = error;
  if (typeof status !== 'number') return { failure: 'unavailable', detail: messageOf(rootOf(error)) };

  const detail = clip(error.message, DETAIL_MAX_CHARS);
  const said = `${error.message} ${JSON.stringify('error' in error ? error.error : null)}`;
  if (SPENT.test(said)) return { failure: 'denied', detail };
  if (status === 413 || (status !== 429 && OVERFLOW.test(said))) return { failure: 'overflow', detail };
  return { failure: status >= 500 || [408, 409, 429].includes(status) ? 'unavailable' : 'denied', detail };
}

function rootOf(error: Error): Error {
  return error.cause instanceof Error && error.cause.name !== 'AbortError' ? rootOf(error.cause) : error;
}
