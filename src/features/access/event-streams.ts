import type { ServerResponse } from 'node:http';
import type { Caller } from '../../api/route.js';
import type { DaemonEvents } from '../../daemon/events.js';
import type { Incident } from '../../engine/incident-state.js';
import { summarise } from '../../engine/incident-view.js';

const COALESCE_MS = 100;
const KEEP_ALIVE_MS = 15_000;
const RECONNECT_MS = 2000;
/** A storm is sent in slices, so that it keeps nothing else waiting. */
const SLICE_EVENTS = 200;
const PENDING_MAX = 10_000;
const UNREAD_MAX_BYTES = 1024 * 1024;
const READERS_MAX = 256;
const READERS_PER_ACTOR_MAX = 32;

/** Sends changes as server-sent events. Nothing is replayed: a reader that was cut off fetches the state again. */
export class EventStreams {
  private readonly readers = new Map<ServerResponse, Caller>();
  /** By subject, so that only the latest event for each is sent. */
  private readonly pending = new Map<string, { event: string; data: () => object }>();
  private readonly readersMax: number;
  private flushing: NodeJS.Timeout | undefined;
  private keepAlive: NodeJS.Timeout | undefined;

  constructor(
    events: DaemonEvents,
    /** The caller as its token now stands; undefined once that is revoked. */
    private readonly recheck: (caller: Caller) => Caller | undefined,
    connectionsMax: number,
  ) {
    // A stream never gives way, so streams must leave connections for everything else.
    this.readersMax = Math.min(READERS_MAX, Math.floor(connectionsMax / 2));
    events.on('incident', (incident: Incident) => this.queue('incident', incident.id, () => summarise(incident)));
    events.on('target', (name) => this.queue('target', name, () => ({ name })));
    events.on('changed', (topic, id) => this.queue('changed', `${topic} ${id}`, () => ({ topic, id: id ?? null })));
  }

  /** False if there is no room for another reader. */
  add(caller: Caller, response: ServerResponse): boolean {
    const own = [...this.readers.values()].filter(({ actor }) => actor === caller.actor);
    if (this.readers.size >= this.readersMax || own.length >= READERS_PER_ACTOR_MAX) return false;
    if (response.destroyed) return true;
    this.readers.set(response, caller);
    response.on('close', () => this.forget(response));
    response.write(`retry: ${RECONNECT_MS}\n\n`);
    this.keepAlive ??= setInterval(() => this.send(': keep-alive\n\n'), KEEP_ALIVE_MS).unref();
    return true;
  }

  dropRevoked(): void {
    for (const [response, caller] of this.readers) {
      if (!this.recheck(caller)?.roles.includes('viewer')) this.end(response);
    }
  }

  close(): void {
    if (this.pending.size > 0) this.flush();
    for (const response of this.readers.keys()) this.end(response);
  }

  private queue(event: string, subject: string, data: () => object): void {
    if (this.readers.size === 0) return;
    this.pending.set(`${event} ${subject}`, { event, data });
    this.flushing ??= setTimeout(() => this.flush(), COALESCE_MS).unref();
    if (this.pending.size > PENDING_MAX) for (const response of this.readers.keys()) this.end(response);
  }

  private flush(): void {
    const frames: string[] = [];
    for (const [key, { event, data }] of this.pending) {
      this.pending.delete(key);
      if (frames.push(`event: ${event}\ndata: ${JSON.stringify(data())}\n\n`) === SLICE_EVENTS) break;
    }
    clearTimeout(this.flushing);
    this.flushing = this.pending.size > 0 ? setTimeout(() => this.flush(), COALESCE_MS).unref() : undefined;
    if (frames.length > 0) this.send(frames.join(''));
  }

  private send(text: string): void {
    this.dropRevoked();
    for (const response of this.readers.keys()) {
      if (response.writableLength <= UNREAD_MAX_BYTES) response.write(text);
      else this.end(response);
    }
  }

  /** A polite end would wait behind whatever is unread, and hold it in memory for as long as the reader likes. */
  private end(response: ServerResponse): void {
    this.forget(response);
    if (response.writableNeedDrain) response.destroy();
    else response.end();
  }

  private forget(response: ServerResponse): void {
    this.readers.delete(response);
    if (this.readers.size > 0) return;
    this.pending.clear();
    clearInterval(this.keepAlive);
    this.keepAlive = undefined;
  }
}
