import { z } from 'zod';
import { decodeJson } from '../bus/json.js';
import type { Transport } from '../bus/port.js';
import { intentSchema, type Intent } from '../contracts/messages.js';
import { subjects } from '../contracts/subjects.js';
import { withinAwake } from '../sys/awake-timeout.js';
import { formatDuration } from '../text/duration.js';
import { validated } from './diagnosis.js';

const REPLY_WAIT_MS = 10_000;

const replySchema = z.looseObject({ ok: z.boolean(), reason: z.string().nullish(), detail: z.string().nullish() });

export interface IntentInput {
  readonly target: string;
  /** `running` ends an earlier `deploying` or `stopped`. */
  readonly intent: Intent['intent'];
  /** A new one starts a new generation. */
  readonly revision?: string | number;
  /** How long the intent holds, with a unit: `10m`. */
  readonly ttl?: string;
}

export async function announce(transport: Transport, name: string, input: IntentInput): Promise<void> {
  const intent = validated('intent', intentSchema, { ...input, v: 1 });
  const subject = subjects.intent(name);
  const answer = await withinAwake(REPLY_WAIT_MS, (signal) => transport.request(subject, intent, signal));
  if (answer.kind === 'unsent') throw new Error(`no daemon named ${name} took the intent: ${answer.detail}`);
  if (answer.kind === 'silent') {
    throw new Error(`the daemon ${name} did not confirm the intent within ${formatDuration(REPLY_WAIT_MS)}`);
  }
  const reply = replySchema.safeParse(decodeJson(answer.body)).data;
  if (!reply) throw new Error(`the answer on ${subject} is not a daemon's; does a stream take in that subject?`);
  if (!reply.ok) throw new Error(`the daemon refused the intent: ${reply.detail ?? reply.reason ?? 'no reason given'}`);
}
