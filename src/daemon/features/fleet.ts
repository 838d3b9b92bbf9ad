import type { FleetControl } from '../../api/routes/fleet.js';
import type { FleetView } from '../../contracts/fleet-views.js';
import type { Settings } from '../../contracts/settings.js';
import type { Claim, ClaimAnswer } from '../../engine/events.js';
import type { Feature, Host } from './feature.js';
import type { Membership } from './fleet/membership.js';

/** This daemon's place among others. Without NATS, none of it is loaded until somebody asks for the view. */
export class FleetFeature implements Feature, FleetControl {
  private membership: Membership | undefined;

  constructor(private readonly host: Host) {}

  async prepare(): Promise<void> {
    if (this.host.settings().nats) await this.load();
  }

  configure(settings: Settings): void {
    this.membership?.configure(settings);
  }

  async close(): Promise<void> {
    await this.membership?.close();
  }

  async view(): Promise<FleetView> {
    return (await this.load()).view();
  }

  /** Answers within a few seconds, and never rejects. */
  async claim(claim: Claim): Promise<ClaimAnswer> {
    const seat = this.membership?.seats.get(claim.group);
    return seat?.claim(claim) ?? { refusal: 'fleet-unreachable', detail: 'the daemon was started without nats' };
  }

  /** The engine's state says which slots are held, so the target need not be looked at. */
  release(_target: string, group: string): void {
    void this.membership?.seats.get(group)?.sync();
  }

  private async load(): Promise<Membership> {
    const { Membership } = await import('./fleet/membership.js');
    return (this.membership ??= new Membership(this.host));
  }
}
