import { DiscardPolicy, nanos, StorageType, type JetStreamManager, type StreamConfig } from 'nats';
import { DIAGNOSIS_STREAM, EVENT_STREAM, overlap, subjects } from '../../contracts/subjects.js';
import { MINUTE_MS } from '../../text/duration.js';
import type { Connection } from './connection.js';
import { causeOf, isApiError, orNull } from './failures.js';

const DAY_MS = 24 * 60 * MINUTE_MS;
const MIB = 1024 * 1024;
const MAX_AGE_MS = 7 * DAY_MS;
const CLUSTER_REPLICAS = 3;
const SHRINK_FACTOR = 8;
const SMALLEST_BYTES = 32 * 1024;

export interface StreamPlan {
  readonly name: string;
  readonly subjects: readonly string[];
  /** The server reserves all of this. It is no round number, so that it never fills a small store to the brim. */
  readonly maxBytes: number;
  readonly duplicateWindowMs: number;
  readonly replicas: number;
}

export const DIAGNOSES: Omit<StreamPlan, 'replicas'> = {
  name: DIAGNOSIS_STREAM,
  subjects: [subjects.diagnosis('*')],
  maxBytes: 56 * MIB,
  duplicateWindowMs: 2 * MINUTE_MS,
};

export const EVENTS: Omit<StreamPlan, 'replicas'> = {
  name: EVENT_STREAM,
  subjects: ['remedyd.event.>', subjects.page('*')],
  maxBytes: 28 * MIB,
  duplicateWindowMs: DAY_MS,
};

export function replicasOn(connection: Connection, configured?: number): number {
  return configured ?? (connection.nats.info?.cluster ? CLUSTER_REPLICAS : 1);
}

/** A cluster that is short of servers is waited for: a stream made with fewer copies would stay that way. */
export async function createStream(manager: JetStreamManager, config: Partial<StreamConfig>): Promise<void> {
  const { num_replicas: replicas = 1 } = config;
  try {
    await manager.streams.add({ storage: StorageType.File, ...config });
  } catch (error) {
    if (replicas === 1) throw error;
    // A lone leaf node gives a cluster's name too.
    if (isApiError(error, 'notClustered')) return createStream(manager, { ...config, num_replicas: 1 });
    if (!isApiError(error, 'noPeers')) throw error;
    const advice = `${replicas} servers with room are needed, or a lower nats.replicas`;
    throw new Error(`${advice} (${causeOf(error)})`, { cause: error });
  }
}

/** The name of the stream that holds `subject`. If none does, ours is created, or has the subject added. */
export async function ensureStream(manager: JetStreamManager, plan: StreamPlan, subject: string): Promise<string> {
  const holder = await holderOf(manager, subject);
  if (holder !== undefined) return holder;
  try {
    const ours = await orNull(manager.streams.info(plan.name), 'noStream');
    const held = ours && subjectsOf(ours.config);
    if (!held) await create(manager, plan, subject);
    else if (!held.some((each) => overlap(each, subject)))
      await manager.streams.update(plan.name, { subjects: [...held, subject] });
    return plan.name;
  } catch (error) {
    // A client or another daemon may have made it between our look and our attempt.
    const winner = isApiError(error) ? await holderOf(manager, subject) : undefined;
    if (winner === undefined) throw error;
    return winner;
  }
}

/** A stream that only mirrors or sources others has no subjects, whatever the package's type says. */
export function subjectsOf(config: { readonly subjects?: readonly string[] }): readonly string[] {
  return config.subjects ?? [];
}

async function holderOf(manager: JetStreamManager, subject: string): Promise<string | undefined> {
  const names = await manager.streams.names(subject).next();
  if (names.length > 1) throw new Error(`it spans the streams ${names.join(', ')}; choose one with nats.stream`);
  return names[0];
}

async function create(manager: JetStreamManager, plan: StreamPlan, subject: string): Promise<void> {
  const covered = plan.subjects.some((each) => overlap(each, subject));
  try {
    await createAsLargeAsFits(manager, plan, covered ? [...plan.subjects] : [...plan.subjects, subject]);
  } catch (error) {
    if (!isApiError(error, 'subjectsTaken')) throw error;
    await createAsLargeAsFits(manager, plan, [subject]);
  }
}

async function createAsLargeAsFits(manager: JetStreamManager, plan: StreamPlan, held: string[]): Promise<void> {
  for (let maxBytes = plan.maxBytes; ; maxBytes /= SHRINK_FACTOR) {
    try {
      await createStream(manager, {
        name: plan.name,
        subjects: held,
        num_replicas: plan.replicas,
        discard: DiscardPolicy.Old,
        max_age: nanos(MAX_AGE_MS),
        max_bytes: maxBytes,
        duplicate_window: nanos(plan.duplicateWindowMs),
      });
      return;
    } catch (error) {
      if (!isApiError(error, 'noRoom') || maxBytes / SHRINK_FACTOR < SMALLEST_BYTES) throw error;
    }
  }
}
