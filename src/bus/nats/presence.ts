import { randomUUID } from 'node:crypto';
import { createInbox, type Msg } from 'nats';
import { z } from 'zod';
import { decode } from '../../contracts/decode.js';
import { awakeTimeout } from '../../sys/awake-timeout.js';
import { onAbort } from '../../sys/pause.js';
import { encodeJson } from '../json.js';
import type { Connection } from './connection.js';
import { isNoResponders } from './requests.js';

const ANSWER_WAIT_MS = 1000;
const ASK_INTERVAL_MS = 500;
const ASK_INTERVAL_MAX_MS = 60_000;
/** How often a known rival must fail to answer. It may only be busy. */
const SILENCES_BEFORE_TAKEOVER = 3;
/** After a server restart the holder gets this long to come back first. */
const HOLDER_RETURN_MS = 3000;

const claimSchema = z.object({ instance: z.string(), startedAtMs: z.number(), holding: z.boolean() });
type Claim = z.infer<typeof claimSchema>;

/** Both sides compare the same two claims, so clocks that differ can change who wins but never make two winners. */
function outranks(one: Claim, other: Claim): boolean {
  if (one.holding !== other.holding) return one.holding;
  return one.startedAtMs === other.startedAtMs ? one.instance < other.instance : one.startedAtMs < other.startedAtMs;
}

/** Settles which of the live daemons of one name takes its diagnoses. Nothing is stored, so nothing has to expire. */
export class Presence {
  private readonly claim: Claim = { instance: randomUUID(), startedAtMs: Date.now(), holding: false };
  private rivalled = false;

  constructor(private readonly subject: string) {}

  /** Contends until `signal` aborts, and tells `onChange` of the first outcome and of every change. */
  contend(connection: Connection, signal: AbortSignal, onChange: (holding: boolean) => void): void {
    const inbox = createInbox();
    let told: boolean | undefined;
    let silences = 0;
    let holderIntervalMs = ASK_INTERVAL_MS;
    let cancelWait = (): void => undefined;

    const askAfter = (ms: number): void => {
      cancelWait();
      const timer = setTimeout(ask, ms);
      cancelWait = () => clearTimeout(timer);
    };

    const ask = (): void => {
      connection.send(this.subject, encodeJson(this.claim), { reply: inbox });
      if (told) {
        // The holder goes on asking, ever more rarely, to find a rival that a split cluster hid from it.
        holderIntervalMs = Math.min(2 * holderIntervalMs, ASK_INTERVAL_MAX_MS);
        askAfter(holderIntervalMs);
        return;
      }
      const deadline = awakeTimeout(ANSWER_WAIT_MS);
      cancelWait = () => deadline.cancel();
      onAbort([deadline.signal], () => {
        silences += 1;
        if (this.rivalled && silences < SILENCES_BEFORE_TAKEOVER) ask();
        else settle(true);
      });
    };

    const settle = (holding: boolean, nextAskMs = ASK_INTERVAL_MS): void => {
      if (holding && told) return;
      this.claim.holding = holding;
      this.rivalled = !holding;
      silences = 0;
      holderIntervalMs = ASK_INTERVAL_MS;
      askAfter(nextAskMs);
      if (told === holding) return;
      told = holding;
      onChange(holding);
    };

    const hear = (message: Msg): void => {
      // A stream that captures the subject answers too, with something that is no claim.
      const heard = decode(claimSchema, message.data);
      const rival = heard.ok && heard.message;
      if (!rival || rival.instance === this.claim.instance) return;
      if (outranks(rival, this.claim)) settle(false);
      if (message.reply) connection.send(message.reply, encodeJson(this.claim));
    };

    // Listening comes before asking, so of two that start together at least one hears the other.
    const subscriptions = [
      connection.listen(this.subject, hear),
      connection.listen(inbox, (message) => (isNoResponders(message) ? settle(true) : hear(message))),
    ];
    if (this.rivalled) settle(false, HOLDER_RETURN_MS);
    else ask();
    onAbort([signal], () => {
      cancelWait();
      for (const unsubscribe of subscriptions) unsubscribe();
    });
  }
}
