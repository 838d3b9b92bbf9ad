import { createInbox, type Msg } from 'nats';
import type { Log } from '../../contracts/log.js';
import { onAbort } from '../../sys/pause.js';
import { encodeJson } from '../json.js';
import type { Answer, Handler } from '../port.js';
import { causeOf, FailureLog } from './failures.js';
import type { Link } from './link.js';

const HANDLERS_RUNNING_MAX = 1024;

export function isNoResponders(message: Msg): boolean {
  return message.data.length === 0 && message.headers?.code === 503;
}

/** Uses an inbox of its own, because a request made by the `nats` package cannot be called off. */
export function request(link: Link, subject: string, body: object, signal: AbortSignal): Promise<Answer> {
  const connection = link.current;
  if (!connection) return Promise.resolve({ kind: 'unsent', detail: link.absence });
  if (signal.aborted) return Promise.resolve({ kind: 'unsent', detail: 'called off' });
  return new Promise((resolve) => {
    const end = (answer: Answer): void => {
      unsubscribe();
      forget();
      forgetDenials();
      resolve(answer);
    };
    const reply = createInbox();
    const unsubscribe = connection.listen(reply, (message) => {
      if (isNoResponders(message)) end({ kind: 'unsent', detail: `nobody listens on ${subject}` });
      else end({ kind: 'reply', body: message.data });
    });
    const forget = onAbort([signal, link.signal], () => end({ kind: 'silent' }));
    const forgetDenials = connection.onDenial(subject, (detail) => end({ kind: 'unsent', detail }));
    try {
      connection.send(subject, encodeJson(body), { reply });
    } catch (error) {
      end({ kind: 'unsent', detail: causeOf(error) });
    }
  });
}

export function serve(link: Link, subject: string, handler: Handler, log: Log): () => void {
  const trouble = new FailureLog(log);
  let running = 0;
  let unsubscribe = (): void => undefined;

  async function handle(message: Msg): Promise<void> {
    if (running >= HANDLERS_RUNNING_MAX) {
      trouble.report(`messages on ${subject} come faster than they are handled, so some are dropped`);
      return;
    }
    running += 1;
    try {
      const reply = await handler(message.data);
      // The asker's inbox is still there if our own connection was replaced meanwhile.
      if (reply && message.reply) link.current?.send(message.reply, encodeJson(reply));
      if (running === 1) trouble.clear();
    } catch (error) {
      trouble.report(`a message on ${subject} could not be handled: ${causeOf(error)}`);
    } finally {
      running -= 1;
    }
  }

  const leave = link.use((connection) => {
    unsubscribe = connection.listen(subject, (message) => {
      if (!link.signal.aborted) void handle(message);
    });
  });
  return () => {
    leave();
    unsubscribe();
  };
}
