import type { Bucket, BucketPlan } from '../../bus/port.js';
import type { Settings } from '../../contracts/settings.js';
import { succeedsWithin } from '../../sys/pause.js';
import { GroupLease } from './group-lease.js';
import { PeerHeartbeat } from './peer-heartbeat.js';
import type { FleetPort } from './port.js';
import type { FleetView } from './views.js';

const MIB = 1024 * 1024;
const GROUPS: BucketPlan = { name: 'REMEDYD_GROUPS', maxBytes: 3 * MIB, keepMs: null };
const DAEMONS: BucketPlan = { name: 'REMEDYD_DAEMONS', maxBytes: 3 * MIB, keepMs: 3_600_000 };
const VIEW_WITHIN_MS = 3000;
const LEAVE_WITHIN_MS = 1000;

/** The heartbeats of the daemons, and a lease in each group that this daemon declares. */
export class Membership {
  readonly leases = new Map<string, GroupLease>();
  private readonly groups: Bucket | null;
  private readonly heartbeat: PeerHeartbeat;

  constructor(private readonly host: FleetPort) {
    this.groups = host.bus.bucket(GROUPS);
    this.heartbeat = new PeerHeartbeat(host, host.bus.bucket(DAEMONS));
  }

  configure({ fleet: { groups } }: Settings): void {
    if (!this.groups) return;
    this.heartbeat.start();
    for (const [name, lease] of this.leases) {
      if (groups.has(name)) continue;
      this.leases.delete(name);
      void lease.leave();
    }
    for (const [name, limits] of groups) {
      const lease = this.leases.get(name) ?? new GroupLease(this.host, this.groups, name, limits);
      this.leases.set(name, lease);
      lease.declare(limits);
    }
  }

  async view(): Promise<FleetView> {
    const leases = [...this.leases.values()];
    const asked = Promise.all([this.heartbeat.exchange(), ...leases.map((lease) => lease.sync())]);
    const answered = await succeedsWithin(VIEW_WITHIN_MS, asked);
    const failure = [...leases, this.heartbeat].map((part) => part.failure).find((each) => each !== null);
    const detail = failure ?? (answered ? null : 'no answer came in time');
    const reach = detail === null ? 'connected' : 'unreachable';
    return {
      name: this.host.settings().name,
      cluster: this.groups ? reach : 'alone',
      detail,
      daemons: await this.heartbeat.view(),
      groups: leases.map((lease) => lease.view()),
    };
  }

  async close(): Promise<void> {
    const departures = [this.heartbeat.leave(), ...[...this.leases.values()].map((lease) => lease.leave())];
    await succeedsWithin(LEAVE_WITHIN_MS, Promise.all(departures));
  }
}
