import { createReadStream, readlinkSync } from 'node:fs';
import { isAbsent } from '../../sys/processes/proc.js';
import { SerialQueue } from '../../sys/serial-queue.js';
import { orElse } from '../../text/errors.js';
import type { Clients } from './signals.js';

/** Some 50,000 sockets. */
const TABLE_MAX_BYTES = 8 * 2 ** 20;
const CONNECTIONS_MAX = 4096;
const ESTABLISHED = '01';
const CLOSE_WAIT = '08';

interface Connection {
  readonly accepted: boolean;
  /** The client has hung up, as a probe does at its time-out. */
  readonly abandoned: boolean;
  readonly unreadBytes: number;
}

/** By the client's address. */
export type Connections = ReadonlyMap<string, Connection>;

interface Batch {
  readonly byPort: Map<number, Map<string, Connection>>;
  readonly read: Promise<void>;
}

/** Reads the socket tables one at a time, each for all the ports that were asked for while it waited. */
export class SocketReader {
  readonly #waiting = new Map<string, Batch>();
  readonly #queue = new SerialQueue();

  /** The server's ends of the connections to a port, in the network namespace of the process in `folder`. */
  async connections(folder: string, port: number): Promise<Connections> {
    const namespace = namespaceOf(folder);
    const batch = this.#waiting.get(namespace) ?? this.#enqueue(namespace, folder);
    const connections = batch.byPort.get(port) ?? new Map<string, Connection>();
    batch.byPort.set(port, connections);
    await batch.read;
    return connections;
  }

  #enqueue(namespace: string, folder: string): Batch {
    const byPort: Batch['byPort'] = new Map();
    const read = this.#queue.take(() => {
      this.#waiting.delete(namespace);
      return readTables(folder, byPort);
    });
    this.#waiting.set(namespace, { byPort, read });
    return { byPort, read };
  }
}

/** That of another user's process is closed to us, so it shares with nobody. */
function namespaceOf(folder: string): string {
  return orElse(() => readlinkSync(`${folder}/ns/net`), folder);
}

async function readTables(folder: string, byPort: Batch['byPort']): Promise<void> {
  const ports = [...byPort.keys()].map((port) => port.toString(16).toUpperCase().padStart(4, '0')).join('|');
  const states = `${ESTABLISHED}|${CLOSE_WAIT}`;
  const row = new RegExp(`^ *\\d+: \\w+:(${ports}) (\\S+) (${states}) \\w+:(\\w+) \\S+ \\S+ +\\d+ +\\d+ (\\d+)`, 'gm');
  for (const table of ['tcp', 'tcp6']) {
    for await (const lines of wholeLines(`${folder}/net/${table}`)) {
      for (const [, port = '', client = '', state, unread = '', inode] of lines.matchAll(row)) {
        const connections = byPort.get(parseInt(port, 16));
        if (!connections || connections.size >= CONNECTIONS_MAX) continue;
        // A socket gets its inode when it is accepted.
        const accepted = inode !== '0';
        connections.set(client, { accepted, abandoned: state === CLOSE_WAIT, unreadBytes: parseInt(unread, 16) });
      }
    }
  }
}

/** The kernel walks its whole hash table to write this file, so it is read off the event loop. */
async function* wholeLines(path: string): AsyncGenerator<string> {
  let rest = '';
  try {
    for await (const chunk of createReadStream(path, { encoding: 'latin1', end: TABLE_MAX_BYTES })) {
      const text = rest + String(chunk);
      const end = text.lastIndexOf('\n') + 1;
      rest = text.slice(end);
      yield text.slice(0, end);
    }
  } catch (error) {
    if (!isAbsent(error)) throw error;
  }
}

export function clientsOf(connections: Connections, port: number): Clients {
  const open = [...connections.values()].filter(({ abandoned }) => !abandoned);
  const waiting = open.filter(({ accepted, unreadBytes }) => !accepted || unreadBytes > 0);
  return { port, open: open.length, waiting: waiting.length };
}

/** Counts only the changes that a client cannot bring about by itself. */
export function countServed(from: Connections, to: Connections): number {
  const taken = [...to].filter(([client, { accepted, unreadBytes }]) => {
    const earlier = from.get(client);
    return accepted && (!earlier?.accepted || unreadBytes < earlier.unreadBytes);
  });
  const closed = [...from].filter(([client, { abandoned }]) => abandoned && !to.has(client));
  return taken.length + closed.length;
}
