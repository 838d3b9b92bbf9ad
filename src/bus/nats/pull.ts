import { createInbox, Match, nanos, type Msg } from 'nats';
import { encodeJson } from '../json.js';
import type { Delivery } from '../port.js';
import type { Connection } from './connection.js';
import { causeOf } from './failures.js';
import { Window } from './window.js';

/** The most is about what can be read without keeping a respawn waiting. */
const PULL_MESSAGES = { least: 64, most: 256 };
const PULL_EXPIRES_MS = 5000;
/** A pull of which nothing has been heard for this long was lost, as when a cluster changes its leader. */
const PULL_LOST_MS = 2 * PULL_EXPIRES_MS;
const REDELIVERY_DELAY_MS = 1000;
const STATUS_EXPIRED = 408;
const ACK = Buffer.from('+ACK');
const NAK = Buffer.from(`-NAK ${JSON.stringify({ delay: nanos(REDELIVERY_DELAY_MS) })}`);

export interface PullOptions {
  readonly stream: string;
  readonly consumer: string;
  /** Resolves true to acknowledge, false to have it again later, and null to leave that to an earlier delivery. */
  readonly take: (delivery: Delivery) => Promise<boolean | null>;
  readonly onBroken: (why: string) => void;
}

/** Keeps one pull open at a consumer, until the result is called. */
export function pull(connection: Connection, { stream, consumer, take, onBroken }: PullOptions): () => void {
  const subject = `$JS.API.CONSUMER.MSG.NEXT.${stream}.${consumer}`;
  const inbox = createInbox();
  const watchdog = setTimeout(ask, PULL_LOST_MS);
  const window = new Window();
  let outstanding = 0;
  let stopped = false;

  function ask(): void {
    const room = window.room();
    outstanding = room < PULL_MESSAGES.least ? 0 : Math.min(room, PULL_MESSAGES.most);
    // Each answer to come asks again.
    if (outstanding === 0) return;
    watchdog.refresh();
    connection.send(subject, encodeJson({ batch: outstanding, expires: nanos(PULL_EXPIRES_MS) }), { reply: inbox });
  }

  function onMessage(message: Msg): void {
    if (message.reply?.startsWith('$JS.ACK.')) {
      void settle(message, message.reply);
      outstanding -= 1;
      if (outstanding <= 0) ask();
    } else if (message.headers?.code === STATUS_EXPIRED) {
      ask();
    } else if (message.headers?.hasError) {
      onBroken(`the server ended the pull from consumer ${consumer} (${message.headers.status})`);
    }
  }

  async function settle(message: Msg, ackSubject: string): Promise<void> {
    const { sequence, storedAtNs } = readAckSubject(ackSubject);
    const body = message.data;
    window.hold(body.length);
    const taken = await take({
      body,
      header: headerOf(message),
      // The time of storing tells apart two streams of one name, and is the same on every redelivery.
      key: `${stream}:${storedAtNs}:${sequence}`,
      storedAtMs: Number(storedAtNs.slice(0, -6)) || null,
    });
    if (taken !== null) connection.send(ackSubject, taken ? ACK : NAK);
    window.release(body.length);
    if (outstanding <= 0 && !stopped) ask();
  }

  const forgetDenials = connection.onDenial(subject, onBroken);
  const unsubscribe = connection.listen(inbox, onMessage, (error) => onBroken(causeOf(error)));
  ask();
  return () => {
    stopped = true;
    clearTimeout(watchdog);
    forgetDenials();
    unsubscribe();
  };
}

/** `$JS.ACK.[domain.account.]stream.consumer.deliveries.sequence.consumerSequence.time.pending` */
function readAckSubject(subject: string): { sequence: string; storedAtNs: string } {
  const tokens = subject.split('.');
  const [sequence = '', , storedAtNs = ''] = tokens.slice(tokens.length === 9 ? 5 : 7);
  return { sequence, storedAtNs };
}

export function headerOf({ headers }: Msg): Delivery['header'] {
  return headers && ((name) => (headers.has(name, Match.IgnoreCase) ? headers.get(name, Match.IgnoreCase) : undefined));
}
