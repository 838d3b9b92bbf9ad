import type { StatsFs } from 'node:fs';

/** As df counts it: the blocks that are kept for root are neither used nor free. */
export function usedPercent({ blocks, bfree, bavail }: StatsFs): number {
  const used = blocks - bfree;
  return used <= 0 ? 0 : Math.floor((1000 * used) / (used + Math.max(0, bavail))) / 10;
}
