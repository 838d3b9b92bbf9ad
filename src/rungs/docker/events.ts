import type { Readable } from 'node:stream';
import { jsonFields } from '../../text/json.js';
import { openStream } from './client.js';
import type { DockerEngine, Limits } from './engine.js';

const MAX_LINE_CHARS = 1 << 20;
/** Leaves out the three events that every run of a health check makes. */
const ACTIONS = 'create start restart kill die stop oom pause unpause rename destroy health_status'.split(' ');

export interface ContainerEvent {
  readonly action: string;
  readonly id: string;
  /** By the engine's clock. */
  readonly atMs: number;
  /** The container's labels, and `name`, `signal` or `exitCode`. */
  readonly attributes: Readonly<Record<string, string | undefined>>;
}

interface RawEvent {
  readonly Action?: unknown;
  readonly Actor?: { readonly ID?: unknown; readonly Attributes?: ContainerEvent['attributes'] | null };
  readonly timeNano?: unknown;
}

/** A stretch of one container's past. */
interface Replay {
  readonly id: string;
  readonly sinceMs: number;
  readonly untilMs: number;
}

/** The events of all containers from now on, or those of a replay. The caller destroys the stream. */
export function openEvents(engine: DockerEngine, options: Limits, replay?: Replay): Promise<Readable> {
  const filters = JSON.stringify({ type: ['container'], event: ACTIONS, container: replay && [replay.id] });
  const stretch = replay && { since: (replay.sinceMs / 1000).toFixed(3), until: (replay.untilMs / 1000).toFixed(3) };
  const query = { filters, ...stretch };
  return engine.call('follow events', (docker) => openStream(docker, '/events', query), { ...options, changes: false });
}

/** Settles when the stream ends, however it does. */
export async function readEvents(stream: Readable, onEvent: (event: ContainerEvent) => void): Promise<void> {
  let rest = '';
  stream.setEncoding('utf8').on('data', (chunk: string) => {
    const lines = (rest + chunk).split('\n');
    rest = lines.pop() ?? '';
    if (rest.length > MAX_LINE_CHARS) stream.destroy();
    for (const event of lines.map(parseEvent)) if (event) onEvent(event);
  });
  stream.on('error', () => stream.destroy());
  if (!stream.closed) await new Promise((resolve) => stream.once('close', resolve));
}

/** Reads only the fields that API 1.52 kept. */
function parseEvent(line: string): ContainerEvent | null {
  const { Action, Actor, timeNano } = jsonFields(line) as RawEvent;
  if (typeof Action !== 'string' || typeof Actor?.ID !== 'string') return null;
  const atMs = typeof timeNano === 'number' ? timeNano / 1e6 : Date.now();
  return { action: Action.replace(/:.*/s, ''), id: Actor.ID, atMs, attributes: Actor.Attributes ?? {} };
}
