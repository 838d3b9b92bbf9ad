import { decode, refuse, type Decoded } from '../../contracts/decode.js';
import { intentSchema } from '../../contracts/messages.js';
import { DURATION_MAX_MS, parseDuration } from '../../contracts/quantities.js';
import type { Announcement } from '../../engine/events.js';
import type { Redactor } from '../../text/redactor.js';

/** Turns an untrusted intent message into an announcement that the engine can take. */
export function readIntent(body: Uint8Array, redactor: Redactor): Decoded<Announcement> {
  const decoded = decode(intentSchema, body);
  if (!decoded.ok) return decoded;
  const { target, intent, revision, ttl } = decoded.message;
  const ttlMs = ttl == null ? null : parseDuration(ttl);
  if (ttlMs === undefined || ttlMs === 0 || (ttlMs ?? 0) > DURATION_MAX_MS) {
    return refuse('invalid', 'ttl: expected a duration of up to 24d with a unit (ms, s, m, h or d), such as 10m');
  }
  const label = revision == null ? '' : redactor.clean(String(revision));
  return { ok: true, message: { target, intent, revision: label === '' ? null : label, ttlMs } };
}
