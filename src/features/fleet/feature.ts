import type { Settings } from '../../contracts/settings.js';
import { defineService, type Feature } from '../../daemon/feature.js';
import type { SlotKeeper } from '../../daemon/peers.js';
import type { Claim, ClaimAnswer } from '../../engine/events.js';
import type { Membership } from './membership.js';
import { NEEDS, type FleetPort } from './port.js';
import { ROUTES } from './routes.js';

/** This daemon's place among others. Without NATS, none of it is loaded until somebody asks for the view. */
export class FleetFeature implements Feature, SlotKeeper {
  private membership: Membership | undefined;

  constructor(private readonly host: FleetPort) {}

  async prepare(): Promise<void> {
    if (this.host.settings().nats) await this.load();
  }

  configure(settings: Settings): void {
    this.membership?.configure(settings);
  }

  async close(): Promise<void> {
    await this.membership?.close();
  }

  async claim(claim: Claim): Promise<ClaimAnswer> {
    const lease = this.membership?.leases.get(claim.group);
    return lease?.claim(claim) ?? { refusal: 'fleet-unreachable', detail: 'the daemon was started without nats' };
  }

  /** The engine's state says which slots are held, so the target need not be looked at. */
  release(_target: string, group: string): void {
    void this.membership?.leases.get(group)?.sync();
  }

  async load(): Promise<Membership> {
    const { Membership } = await import('./membership.js');
    return (this.membership ??= new Membership(this.host));
  }
}

export const service = defineService(NEEDS, (host) => new FleetFeature(host), ROUTES);
