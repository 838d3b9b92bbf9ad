import type { CodeFixControl } from '../../api/routes/code-fix.js';
import type { Feature, Host } from './feature.js';

export class CodeFixFeature implements Feature, CodeFixControl {
  constructor(private readonly host: Host) {}

  close(): Promise<void> {
    return Promise.resolve();
  }
}
