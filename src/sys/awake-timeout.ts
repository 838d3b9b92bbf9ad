import { setMaxListeners } from 'node:events';
import { onAbort } from './pause.js';

const SLICE_MS = 100;

export interface AwakeTimeout {
  readonly signal: AbortSignal;
  abort(reason: unknown): void;
  cancel(): void;
}

/**
 * A time-out that counts only the time for which this process was running. After a suspension an ordinary timer
 * fires before the reply that came meanwhile is read, and so blames a healthy peer for our own absence.
 */
export function awakeTimeout(ms: number): AwakeTimeout {
  const controller = new AbortController();
  let timer: NodeJS.Timeout;
  const wait = (leftMs: number): void => {
    const sliceMs = Math.min(SLICE_MS, leftMs);
    const began = performance.now();
    timer = setTimeout(() => {
      const elapsedMs = performance.now() - began;
      const suspended = elapsedMs > sliceMs + 2 * SLICE_MS;
      if (suspended) wait(Math.max(leftMs - sliceMs, Math.min(ms, SLICE_MS)));
      else if (elapsedMs < leftMs) wait(leftMs - elapsedMs);
      else controller.abort();
    }, sliceMs);
  };
  wait(ms);
  return { signal: controller.signal, abort: (reason) => controller.abort(reason), cancel: () => clearTimeout(timer) };
}

/** Runs `work` with a signal that aborts after `ms` of awake time, or when `outer` does. */
export async function withinAwake<T>(
  ms: number,
  work: (signal: AbortSignal) => Promise<T>,
  outer?: AbortSignal,
): Promise<T> {
  const timeout = awakeTimeout(ms);
  // Before Node.js 24, AbortSignal.any leaves an entry behind in a long-lived `outer` on every call.
  if (outer) setMaxListeners(0, outer);
  const forget = outer && onAbort([outer], () => timeout.abort(outer.reason));
  try {
    return await work(timeout.signal);
  } finally {
    timeout.cancel();
    forget?.();
  }
}
