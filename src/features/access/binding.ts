import type { Authenticator } from '../../api/route.js';
import { parseJson } from '../../contracts/decode.js';
import { DEFAULT_SOURCE } from '../../contracts/subjects.js';
import { splitBatch, unwrap, type Header } from '../../daemon/intake/cloudevents.js';
import { isObject } from '../../text/json.js';

/**
 * Holds diagnoses to one source. They are unwrapped just as the intake will unwrap them, and what cannot be is passed
 * on untouched, for the intake to refuse with its cause.
 */
export function bindSource(source: string, body: Uint8Array, header: Header): ReturnType<Authenticator['bind']> {
  const batch = splitBatch(body, header);
  if (batch?.ok === false) return { body };
  const bound = batch ? body : withSource(source, body, header);
  for (const each of batch?.message ?? [bound]) {
    const diagnosis = unwrap(each, header);
    const claimed = diagnosis.ok && isObject(diagnosis.message) ? diagnosis.message.source : undefined;
    if (typeof claimed === 'string' && claimed !== source) return { claimed: claimed || DEFAULT_SOURCE };
  }
  return { body: bound };
}

/** Only a bare diagnosis may lack a source: a CloudEvent without one is invalid. */
function withSource(source: string, body: Uint8Array, header: Header): Uint8Array {
  const parsed = parseJson(body);
  if (!parsed.ok || !isObject(parsed.message) || (parsed.message.source ?? '') !== '') return body;
  const enveloped = 'specversion' in parsed.message || header('ce-specversion') !== undefined;
  return enveloped ? body : Buffer.from(JSON.stringify({ ...parsed.message, source }));
}
