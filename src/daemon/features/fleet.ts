import type { FleetControl } from '../../api/routes/fleet.js';
import type { Claim, ClaimAnswer } from '../../engine/events.js';
import type { Feature, Host } from './feature.js';

export class FleetFeature implements Feature, FleetControl {
  constructor(private readonly host: Host) {}

  close(): Promise<void> {
    return Promise.resolve();
  }

  /** Never rejects. */
  claim(_claim: Claim): Promise<ClaimAnswer> {
    return Promise.resolve({ refusal: 'fleet-unreachable', detail: null });
  }

  release(_target: string, _group: string): void {}
}
