import { ActuatorError, type FailureKind } from '../../contracts/actuator.js';
import { codeOf, messageOf } from '../../text/errors.js';
import { clip, printable } from '../../text/printable.js';

const MAX_SAID_CHARS = 300;
const NOT_CONNECTED = /^(ENOENT|ECONNREFUSED|ENOTSOCK|ENOTDIR|ENOTFOUND|EAI_AGAIN|EAGAIN|EHOSTUNREACH|ENETUNREACH)$/;
const CUT_OFF = /^(ECONNRESET|EPIPE|ETIMEDOUT|ERR_STREAM_PREMATURE_CLOSE)$/;
const BAD_TLS = /CERT|SSL|TLS|SIGNATURE|EPROTO/;

/** The HTTP status behind an error of dockerode's, or behind the ActuatorError that was made of one. */
export function statusOf(error: unknown): number | undefined {
  if (!(error instanceof Error)) return undefined;
  return 'statusCode' in error && typeof error.statusCode === 'number' ? error.statusCode : statusOf(error.cause);
}

export function isForbidden(error: unknown): boolean {
  return [401, 403, 405].includes(statusOf(error) ?? 0);
}

/** Whether it is an ActuatorError of one of these kinds. */
export function isKind(error: unknown, ...kinds: FailureKind[]): boolean {
  return error instanceof ActuatorError && kinds.includes(error.kind);
}

/** Sorts what went wrong with the call `what`. `changes` says that it may have had an effect though no answer came. */
export function failureOf(error: unknown, what: string, address: string, changes: boolean): ActuatorError {
  if (error instanceof ActuatorError) return error;
  const fail = (kind: FailureKind, why: string): ActuatorError =>
    new ActuatorError(kind, `cannot ${what}: ${why}`, { cause: error });
  const unanswered = changes ? 'uncertain' : 'transient';
  const said = wordsOf(error);
  const status = statusOf(error);
  const code = codeOf(error) ?? '';

  if (isForbidden(error)) return fail('permanent', `${address} forbids that call (HTTP ${String(status)})`);
  if (status === 429 || status === 503) return fail('transient', `${address} is not serving (HTTP ${status})`);
  if (status === 502 || status === 504) return fail(unanswered, `${address} lost the engine (HTTP ${status})`);
  if (status === 409 && /is restarting|in progress/.test(said)) return fail('transient', said);
  if (status !== undefined) return fail(status >= 500 && !changes ? 'transient' : 'permanent', said);
  if (code === 'EACCES' || code === 'EPERM') return fail('permanent', `this user may not open ${address} (${code})`);
  if (code === 'ENOENT') return fail('transient', `there is no Docker socket at ${address}`);
  if (NOT_CONNECTED.test(code)) return fail('transient', `no Docker engine listens at ${address} (${code})`);
  if (CUT_OFF.test(code)) return fail(unanswered, `${address} closed the connection (${code})`);
  if (BAD_TLS.test(code)) return fail('permanent', `TLS with ${address} failed (${code}); see docker.tls`);
  if (code.startsWith('HPE_') || said.startsWith('Max redirects')) {
    return fail('permanent', `${address} does not answer as a Docker engine does`);
  }
  return fail('unknown', said);
}

/** The engine's own words, without dockerode's guess at what the status means. */
function wordsOf(error: unknown): string {
  const said = printable(messageOf(error).replace(/^\(HTTP code \d+\) .*? - /, '')).trim();
  return clip(said, MAX_SAID_CHARS) || `HTTP ${String(statusOf(error))}`;
}
