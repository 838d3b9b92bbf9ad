import type { Log } from '../../contracts/log.js';
import { succeedsWithin } from '../../sys/pause.js';
import type { Transport } from '../port.js';
import type { Connection } from './connection.js';
import { Link } from './link.js';
import type { Access } from './options.js';
import { request, serve } from './requests.js';
import { DIAGNOSES, ensureStream, replicasOn } from './streams.js';

const RECONNECT_WAIT_MS = 5000;

const ignore = (): void => undefined;
/** A library prints nothing in its host's process: what fails reaches the caller as a rejection. */
const SILENT: Log = { debug: ignore, info: ignore, warn: ignore, error: ignore };

/** The side of NATS that publishes diagnoses on `subject`. It rejects if it cannot connect, and then never gives up. */
export async function connectTransport(access: Access, clientName: string, subject: string): Promise<Transport> {
  const link = new Link(access, clientName, SILENT);
  const publishing = new Set<Promise<void>>();
  const firstLooks = new WeakMap<Connection, Promise<void>>();

  async function ensure(connection: Connection): Promise<void> {
    const manager = await connection.jetstream();
    if (manager) await ensureStream(manager, { ...DIAGNOSES, replicas: replicasOn(connection) }, subject);
  }

  /** Unlike the daemon, a caller has no outbox to retry from, so a short outage is waited out. */
  async function connected(): Promise<Connection> {
    if (!link.current && !link.signal.aborted) {
      let leave = ignore;
      await succeedsWithin(RECONNECT_WAIT_MS, new Promise((resolve) => (leave = link.use(resolve))));
      leave();
    }
    if (!link.current) throw new Error(link.absence);
    return link.current;
  }

  async function publish(to: string, body: object, id?: string): Promise<void> {
    const connection = await connected();
    // If the stream is missing and cannot be made, the publish says so.
    if (!firstLooks.has(connection)) firstLooks.set(connection, ensure(connection).catch(ignore));
    await firstLooks.get(connection);
    await connection.publish(to, body, id, () => ensure(connection));
  }

  await link.tried;
  if (!link.current) {
    const { absence } = link;
    await link.close();
    throw new Error(absence);
  }
  return {
    publish(to, body, id) {
      const published = publish(to, body, id);
      publishing.add(published);
      return published.finally(() => publishing.delete(published));
    },
    request: (to, body, signal) => request(link, to, body, signal),
    serve: (on, handler) => serve(link, on, handler, SILENT),
    close: () => link.close(() => Promise.allSettled(publishing)),
  };
}
