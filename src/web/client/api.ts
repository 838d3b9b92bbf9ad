import type { Failure } from '../../contracts/access-views.js';
import { orElse } from '../../text/errors.js';
import { Signal } from './signal.js';

/** Relative, so that the page works behind a path prefix. */
const BASE = 'api/v1';
const READ_TIMEOUT_MS = 20_000;
/** Several daemons may share an origin, each under its own prefix. */
const STORAGE_KEY = `remedyd.session ${location.pathname}`;

export class ApiError extends Error {
  override readonly name = 'ApiError';

  constructor(
    /** Null where no answer came. */
    readonly status: number | null,
    message: string,
  ) {
    super(message);
  }
}

/** A browser may forbid storage. The session then lasts as long as the tab. */
function inStorage<Result>(use: (storage: Storage) => Result): Result | null {
  return orElse(() => use(localStorage), null);
}

const storedToken = (): string | null => inStorage((storage) => storage.getItem(STORAGE_KEY));

/** The session's token. Every tab shares it, so that a link in a page opens signed in. */
export const token = new Signal(storedToken());
/** Why the last session ended, or the last sign-in failed. */
export const turnedAway = new Signal<string | null>(null);

addEventListener('storage', () => token.set(storedToken()));

export function keepToken(value: string | null): void {
  inStorage((storage) => {
    if (value === null) storage.removeItem(STORAGE_KEY);
    else storage.setItem(STORAGE_KEY, value);
  });
  token.set(value);
}

/** Resolves only with a 2xx, and otherwise rejects with the daemon's own words. */
export async function request(path: string, init: RequestInit, bearer = token.value): Promise<Response> {
  const headers = {
    ...(bearer !== null && { authorization: `Bearer ${bearer}` }),
    ...(init.body !== undefined && { 'content-type': 'application/json' }),
  };
  const response = await fetch(BASE + path, { ...init, headers }).catch(() => {
    const doubt = init.method === 'POST' ? ', so this may or may not have been done' : '';
    throw new ApiError(null, `the daemon did not answer${doubt}`);
  });
  if (response.ok) return response;
  const failure = (await response.json().catch(() => null)) as Partial<Failure> | null;
  if (response.status === 401 && bearer !== null && bearer === token.value) {
    turnedAway.set('your session has ended');
    keepToken(null);
  }
  throw new ApiError(response.status, failure?.error ?? `the answer was HTTP ${response.status}`);
}

export async function get<Answer>(path: string): Promise<Answer> {
  const response = await request(path, { signal: AbortSignal.timeout(READ_TIMEOUT_MS) });
  return (await response.json()) as Answer;
}

/** With no time limit: a command is answered when its work has ended. */
export async function post<Answer>(path: string, body: object = {}): Promise<Answer> {
  const response = await request(path, { method: 'POST', body: JSON.stringify(body) });
  return (await response.json()) as Answer;
}

/** A plain link would carry no token. */
export async function download(path: string, name: string): Promise<void> {
  const href = URL.createObjectURL(await (await request(path, {})).blob());
  Object.assign(document.createElement('a'), { href, download: name }).click();
  URL.revokeObjectURL(href);
}

/** A template tag that makes each value one segment of a path. */
export function at(parts: TemplateStringsArray, ...values: readonly string[]): string {
  return String.raw(parts, ...values.map(encodeURIComponent));
}
