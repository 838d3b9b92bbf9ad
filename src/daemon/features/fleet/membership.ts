import { succeedsWithin } from '../../../clock/pause.js';
import type { Bucket, BucketPlan } from '../../../bus/port.js';
import type { FleetView } from '../../../contracts/fleet-views.js';
import type { Settings } from '../../../contracts/settings.js';
import type { Host } from '../feature.js';
import { Roll } from './roll.js';
import { Seat } from './seat.js';

const MIB = 1024 * 1024;
const GROUPS: BucketPlan = { name: 'REMEDYD_GROUPS', maxBytes: 3 * MIB, keepMs: null };
const DAEMONS: BucketPlan = { name: 'REMEDYD_DAEMONS', maxBytes: 3 * MIB, keepMs: 3_600_000 };
const VIEW_WITHIN_MS = 3000;
const FAREWELL_MS = 1000;

/** The roll of daemons, and a seat in each group that this daemon declares. */
export class Membership {
  readonly seats = new Map<string, Seat>();
  private readonly groups: Bucket | null;
  private readonly roll: Roll;

  constructor(private readonly host: Host) {
    this.groups = host.bus.bucket(GROUPS);
    this.roll = new Roll(host, host.bus.bucket(DAEMONS));
  }

  configure({ fleet: { groups } }: Settings): void {
    if (!this.groups) return;
    this.roll.start();
    for (const [name, seat] of this.seats) {
      if (groups.has(name)) continue;
      this.seats.delete(name);
      void seat.leave();
    }
    for (const [name, terms] of groups) {
      const seat = this.seats.get(name) ?? new Seat(this.host, this.groups, name, terms);
      this.seats.set(name, seat);
      seat.declare(terms);
    }
  }

  async view(): Promise<FleetView> {
    const seats = [...this.seats.values()];
    const asked = Promise.all([this.roll.call(), ...seats.map((seat) => seat.sync())]);
    const answered = await succeedsWithin(VIEW_WITHIN_MS, asked);
    const failure = [...seats, this.roll].map((part) => part.failure).find((each) => each !== null);
    const detail = failure ?? (answered ? null : 'no answer came in time');
    const reach = detail === null ? 'connected' : 'unreachable';
    return {
      name: this.host.settings().name,
      cluster: this.groups ? reach : 'alone',
      detail,
      daemons: await this.roll.view(),
      groups: seats.map((seat) => seat.view()),
    };
  }

  async close(): Promise<void> {
    const farewells = [this.roll.leave(), ...[...this.seats.values()].map((seat) => seat.leave())];
    await succeedsWithin(FAREWELL_MS, Promise.all(farewells));
  }
}
