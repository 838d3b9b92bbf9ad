import { setMaxListeners } from 'node:events';

/** Waits for `ms`. False if one of the signals cut that short. */
export function pause(ms: number, ...signals: [AbortSignal, ...AbortSignal[]]): Promise<boolean> {
  // Any number of waits may hang on one long-lived signal.
  setMaxListeners(0, ...signals);
  return new Promise((resolve) => {
    const timer = setTimeout(() => {
      forget();
      resolve(true);
    }, ms);
    const forget = onAbort(signals, () => {
      clearTimeout(timer);
      resolve(false);
    });
  });
}

/** Waits until `work` settles, but for no longer than `ms`, and says whether it succeeded in time. */
export function succeedsWithin(ms: number, work: Promise<unknown>): Promise<boolean> {
  return new Promise((resolve) => {
    const end = (succeeded: boolean): void => {
      clearTimeout(timer);
      resolve(succeeded);
    };
    const timer = setTimeout(end, ms, false);
    work.then(
      () => end(true),
      () => end(false),
    );
  });
}

/** Settles as `work` does, or fails with `failure` once `signal` aborts. For work that may take no notice of it. */
export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal, failure: () => Error): Promise<T> {
  return new Promise((resolve, reject) => {
    const forget = onAbort([signal], () => reject(failure()));
    void work.then(resolve, reject).finally(forget);
  });
}

/** Calls `listener` when the first of `signals` aborts, at once if one has. The result stops listening. */
export function onAbort(signals: readonly AbortSignal[], listener: () => void): () => void {
  const forget = (): void => signals.forEach((signal) => signal.removeEventListener('abort', fire));
  const fire = (): void => {
    forget();
    listener();
  };
  if (signals.some((signal) => signal.aborted)) listener();
  else signals.forEach((signal) => signal.addEventListener('abort', fire));
  return forget;
}
