import type { TransformsControl } from '../../api/routes/transforms.js';
import type { Feature, Host } from './feature.js';

export class TransformsFeature implements Feature, TransformsControl {
  constructor(private readonly host: Host) {}

  close(): Promise<void> {
    return Promise.resolve();
  }
}
