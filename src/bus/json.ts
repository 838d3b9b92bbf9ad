import { parseJson } from '../contracts/decode.js';

/** The most that NATS carries by default. */
const LIMITS = { bytes: 1024 * 1024 };

export function encodeJson(body: object): Uint8Array {
  return Buffer.from(JSON.stringify(body));
}

/** The parsed body, or undefined if it is not JSON or is past the limits. */
export function decodeJson(body: Uint8Array): unknown {
  const parsed = parseJson(body, LIMITS);
  return parsed.ok ? parsed.message : undefined;
}
