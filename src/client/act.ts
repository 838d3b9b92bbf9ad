import { decodeJson } from '../bus/json.js';
import type { Handler } from '../bus/port.js';
import { actRequestSchema, type ActReply, type ActRequest } from '../contracts/messages.js';
import { ACTIONS } from '../contracts/words.js';
import { perform, type ActHandler, type ActResult } from './act-handler.js';
import { Sheds } from './sheds.js';

const REMEMBERED_MAX = 10_000;
const HANDLER_NAMES: readonly string[] = [...ACTIONS, 'unshed'];
const addressedSchema = actRequestSchema.pick({ attempt: true });

export interface ActHandlers {
  readonly restart?: ActHandler;
  readonly redeploy?: ActHandler;
  /** With no `unshed`, it gets every renewal and early end as well, and has to end the shed at `until` itself. */
  readonly shed?: ActHandler;
  /** Called with the shed's request at `until`, on `close`, and after a `shed` that threw. If it throws it is retried. */
  readonly unshed?: ActHandler;
}

/** One controller's memory of what it was asked. It outlasts a change of handlers. */
export class Controller {
  readonly #running = new Map<string, Promise<ActResult>>();
  readonly #answered = new Map<string, ActResult>();
  readonly sheds = new Sheds();

  answerWith(handlers: ActHandlers): Handler {
    return async (body): Promise<ActReply | undefined> => {
      const message = decodeJson(body);
      const attempt = addressedSchema.safeParse(message).data?.attempt;
      if (attempt === undefined) return undefined;
      const { data: request, error } = actRequestSchema.safeParse(message);
      if (request) return { v: 1, attempt, ...(await this.#once(request, handlers)) };
      const fields = error.issues.map(({ path }) => path.join('.')).join(', ');
      return { v: 1, attempt, result: 'refused', detail: `this client does not understand the request's ${fields}` };
    };
  }

  async #once(request: ActRequest, handlers: ActHandlers): Promise<ActResult> {
    const key = JSON.stringify([request.attempt, request.target, request.action]);
    const known = this.#answered.get(key) ?? this.#running.get(key);
    if (known) return known;
    const running = this.#carryOut(request, handlers);
    this.#running.set(key, running);
    const result = await running;
    this.#running.delete(key);
    this.#answered.set(key, result);
    const [oldest] = this.#answered.keys();
    if (oldest !== undefined && this.#answered.size > REMEMBERED_MAX) this.#answered.delete(oldest);
    return result;
  }

  async #carryOut(request: ActRequest, handlers: ActHandlers): Promise<ActResult> {
    const handler = handlers[request.action]?.bind(handlers);
    if (!handler) return { result: 'refused', detail: `it has no handler for ${request.action}` };
    if (request.action !== 'shed' || !handlers.unshed) return perform(handler, request);
    return this.sheds.lease(request, handler, handlers.unshed.bind(handlers));
  }
}

/** They are checked in full, because a caller in JavaScript has no types, and a misspelt one would only ever refuse. */
export function checkHandlers(handlers: unknown): void {
  const names = HANDLER_NAMES.join(', ');
  if (typeof handlers !== 'object' || handlers === null) throw new TypeError(`handlers must be an object of ${names}`);
  const given = handlers as Record<string, unknown>;
  for (const name of HANDLER_NAMES) {
    if (given[name] !== undefined && typeof given[name] !== 'function')
      throw new TypeError(`${name} must be a function`);
  }
  const isPlain = Object.getPrototypeOf(handlers) === Object.prototype;
  const stray = Object.keys(given).find((name) => typeof given[name] === 'function' && !HANDLER_NAMES.includes(name));
  if (isPlain && stray) throw new TypeError(`there is no handler "${stray}"; known are ${names}`);
}
