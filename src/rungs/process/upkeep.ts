import type { Context, Slot } from './slot.js';

const WATCH_MS = 100;
const TIDY_MS = 1000;

/** The periodic work: watching adopted children, rotating logs, and keeping the standby and the process index fresh. */
export function startUpkeep({ host, standby, warn }: Context, slots: ReadonlyMap<string, Slot>): () => Promise<void> {
  let rotation: Promise<void> | null = null;
  let stopped = false;

  // One log at a time, which keeps memory flat however many are due.
  async function rotateAll(): Promise<void> {
    for (const { name, log, logs } of slots.values()) {
      if (stopped || !logs) continue;
      await log.rotate(logs).catch((error: unknown) => {
        warn('cannot rotate a log cleanly, so older output may be lost', name, error);
      });
    }
  }

  function guarded(name: string, look: () => void): void {
    try {
      look();
    } catch (error) {
      warn('cannot read the process table, so the exit of an adopted child may be noticed late', name, error);
    }
  }

  const watching = setInterval(() => {
    for (const slot of slots.values()) guarded(slot.name, () => slot.poll());
  }, WATCH_MS).unref();
  const tidying = setInterval(() => {
    guarded('*', () => {
      standby.renew();
      host.table.warm();
    });
    rotation ??= rotateAll().finally(() => (rotation = null));
  }, TIDY_MS).unref();

  return async () => {
    stopped = true;
    clearInterval(watching);
    clearInterval(tidying);
    standby.dismiss();
    await rotation;
  };
}
