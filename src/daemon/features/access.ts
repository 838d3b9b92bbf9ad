import type { AccessControl } from '../../api/routes/access.js';
import type { Feature, Host } from './feature.js';

export class AccessFeature implements Feature, AccessControl {
  constructor(private readonly host: Host) {}

  close(): Promise<void> {
    return Promise.resolve();
  }
}
