import { decodeJson } from '../bus/json.js';
import type { Handler } from '../bus/port.js';
import { reobserveRequestSchema, type ReobserveReply, type ReobserveRequest } from '../contracts/messages.js';
import { VERDICTS, type Verdict } from '../contracts/words.js';

/** Looks at the target again, now. The daemon waits two seconds for the verdict, and then asks anew. */
export type ReobserveHandler = (request: ReobserveRequest) => Verdict | Promise<Verdict>;

export function answerReobserve(observe: ReobserveHandler): Handler {
  return async (body): Promise<ReobserveReply | undefined> => {
    const request = reobserveRequestSchema.safeParse(decodeJson(body)).data;
    return request && { v: 1, nonce: request.nonce, verdict: await verdictOf(observe, request) };
  };
}

/** A check that broke says nothing about the target, so it must pass for neither health nor illness. */
async function verdictOf(observe: ReobserveHandler, request: ReobserveRequest): Promise<Verdict> {
  try {
    const verdict = await observe(request);
    return VERDICTS.includes(verdict) ? verdict : 'unknown';
  } catch {
    return 'unknown';
  }
}
