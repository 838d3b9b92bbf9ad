import type { FleetControl } from '../../api/routes/fleet.js';
import type { FleetView } from '../../contracts/fleet-views.js';
import type { Claim, ClaimAnswer } from '../../engine/events.js';
import type { Feature, Host } from './feature.js';

export class FleetFeature implements Feature, FleetControl {
  constructor(private readonly host: Host) {}

  close(): Promise<void> {
    return Promise.resolve();
  }

  view(): Promise<FleetView> {
    return Promise.resolve({
      name: this.host.settings().name,
      cluster: 'alone',
      detail: null,
      daemons: [],
      groups: [],
    });
  }

  /** Never rejects. */
  claim(_claim: Claim): Promise<ClaimAnswer> {
    return Promise.resolve({ refusal: 'fleet-unreachable', detail: null });
  }

  release(_target: string, _group: string): void {}
}
