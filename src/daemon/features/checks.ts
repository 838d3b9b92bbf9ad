import type { ChecksControl } from '../../api/routes/checks.js';
import type { Feature, Host } from './feature.js';

export class ChecksFeature implements Feature, ChecksControl {
  constructor(private readonly host: Host) {}

  close(): Promise<void> {
    return Promise.resolve();
  }
}
