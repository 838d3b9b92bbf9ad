import type { Group, Member } from './group.js';

/** After this long without a read, the cluster may have been away, and the others unable to renew. */
export const READ_GAP_MAX_MS = 15_000;

/** Expires a group's members and charges by this daemon's monotonic clock, so that no two clocks are compared. */
export class GroupExpiry {
  private stampsSeenAt = new Map<string, number>();
  private chargesMadeBy = new Map<string, number>();
  private lookedAt = -Infinity;

  /** The group as it was just read, less the charges that have run out and the members that have stopped renewing. */
  look(group: Group, now: number): { group: Group; expired: Member[] } {
    if (now - this.lookedAt > READ_GAP_MAX_MS) this.interrupt();
    this.lookedAt = now;
    this.stampsSeenAt = new Map(group.members.map(({ stamp }) => [stamp, this.stampsSeenAt.get(stamp) ?? now]));
    this.chargesMadeBy = new Map(
      group.charges.map(({ id, ageMs }) => [id, Math.min(this.chargesMadeBy.get(id) ?? now, now - ageMs)]),
    );
    const expired = group.members.filter(
      ({ stamp, slotTtlMs }) => now - (this.stampsSeenAt.get(stamp) ?? now) >= slotTtlMs,
    );
    const members = group.members.filter((member) => !expired.includes(member));
    const charges = group.charges
      .map((charge) => ({ ...charge, ageMs: Math.floor(now - (this.chargesMadeBy.get(charge.id) ?? now)) }))
      .filter(({ ageMs, keepMs }) => ageMs < keepMs);
    return { group: { ...group, members, charges }, expired };
  }

  /** Nobody can renew while the cluster is away, so each member gets its whole time again. */
  interrupt(): void {
    this.stampsSeenAt.clear();
  }
}
