import { useLayoutEffect, useState } from 'preact/hooks';
import { messageOf } from '../../text/errors.js';
import { get } from './api.js';
import { change } from './live.js';

const GAP_MS = 500;
/** For what is costly to work out and slow to change. */
export const SLOW_GAP_MS = 5000;
/** After each answer a reader waits this many times as long as it took, so a busy daemon is asked less. */
const PATIENCE = 4;
const GAP_MAX_MS = 10_000;

export interface Data<Value> {
  /** The last answer, which is kept when a later read fails. */
  readonly value: Value | undefined;
  readonly error: string | null;
}

/** Calls `read` now and after every change, one call at a time. It gives the function that ends this. */
function keepReading(read: () => Promise<void>, gapMs: number): () => void {
  let timer: ReturnType<typeof setTimeout> | undefined;
  let due = false;
  let restedAtMs = 0;
  let reading = false;
  let urgent = false;

  const schedule = (): void => {
    clearTimeout(timer);
    if (reading || !due) return;
    timer = setTimeout(() => void run(), urgent ? 0 : restedAtMs - performance.now());
  };
  const run = async (): Promise<void> => {
    const beganAtMs = performance.now();
    [reading, urgent, due] = [true, false, false];
    await read();
    const nowMs = performance.now();
    restedAtMs = nowMs + Math.min(GAP_MAX_MS, Math.max(gapMs, PATIENCE * (nowMs - beganAtMs)));
    reading = false;
    schedule();
  };
  const unfollow = change.follow((news) => {
    urgent ||= news.urgent;
    due = true;
    schedule();
  });
  void run();
  return () => {
    unfollow();
    clearTimeout(timer);
    due = false;
  };
}

/** The live answer to a GET. */
export function useData<Value>(path: string, gapMs = GAP_MS): Data<Value> {
  const [held, hold] = useState<Data<Value> & { path: string }>();
  useLayoutEffect(() => {
    let wanted = true;
    let value: Value | undefined;
    const stop = keepReading(async () => {
      let error = null;
      try {
        value = await get<Value>(path);
      } catch (failure) {
        error = messageOf(failure);
      }
      if (wanted) hold({ path, value, error });
    }, gapMs);
    return () => {
      wanted = false;
      stop();
    };
  }, [path, gapMs]);
  return held?.path === path ? held : { value: undefined, error: null };
}
