import { readFileSync } from 'node:fs';
import type { Server } from 'node:http';
import type { Socket } from 'node:net';
import { orElse } from '../text/errors.js';

const CONNECTIONS_MAX = 1024;
/** The rest is for probes, children's logs and the state. */
const SHARE_OF_DESCRIPTORS = 1 / 4;
/** Assumed where the system does not say. */
const USUAL_DESCRIPTOR_LIMIT = 1024;
const SILENCE_MAX_MS = 5000;
const PIPELINED_MAX = 32;

function descriptorLimit(): number {
  const limits = orElse(() => readFileSync('/proc/self/limits', 'utf8'), '');
  return Number(/^Max open files +(\d+)/m.exec(limits)?.[1] ?? USUAL_DESCRIPTOR_LIMIT);
}

interface Use {
  /** Requests whose head has come, and whose answer has not gone out in full. */
  unanswered: number;
  /** Requests that wait for us, and not for the client. */
  held: number;
}

/** Bounds a server's connections. One that keeps us waiting gives way to a new one, and ends after a short silence. */
export class Connections {
  readonly max = Math.min(CONNECTIONS_MAX, Math.floor(descriptorLimit() * SHARE_OF_DESCRIPTORS));
  /** The one whose last request is longest ago comes first. */
  private readonly open = new Map<Socket, Use>();

  constructor(server: Server) {
    server.on('connection', (socket: Socket) => this.add(socket));
    server.setTimeout(SILENCE_MAX_MS, (socket) => {
      if (!this.open.get(socket)?.held) socket.destroy();
    });
    server.on('request', ({ socket }, response) => {
      const use = this.open.get(socket);
      if (!use) return;
      this.open.delete(socket);
      this.open.set(socket, use);
      use.unanswered += 1;
      response.once('close', () => (use.unanswered -= 1));
      if (use.unanswered > PIPELINED_MAX) this.drop(socket);
    });
  }

  /** Keeps the connection from giving way until the result is called. */
  hold(socket: Socket): () => void {
    const use = this.open.get(socket) ?? { held: 0 };
    use.held += 1;
    return () => void (use.held -= 1);
  }

  private add(socket: Socket): void {
    this.open.set(socket, { unanswered: 0, held: 0 });
    socket.once('close', () => this.open.delete(socket));
    if (this.open.size > this.max) this.drop(this.leastUseful(socket));
  }

  /**
   * An idle connection, or one that is slow to send its request or to read the answer; failing those, the newcomer.
   * Idle ones go first while they are many, so that a flood of them cuts no upload short. When they are few they may be
   * clients that have only just connected.
   */
  private leastUseful(newcomer: Socket): Socket {
    const waiting = [...this.open].filter(([, { held }]) => held === 0);
    const idle = waiting.filter(([, { unanswered }]) => unanswered === 0);
    return (idle.length * 2 > waiting.length ? idle : waiting)[0]?.[0] ?? newcomer;
  }

  private drop(socket: Socket): void {
    this.open.delete(socket);
    socket.destroy();
  }
}
