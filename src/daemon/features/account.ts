import type { AccountControl } from '../../api/routes/account.js';
import type { Feature, Host } from './feature.js';

export class AccountFeature implements Feature, AccountControl {
  constructor(private readonly host: Host) {}

  close(): Promise<void> {
    return Promise.resolve();
  }
}
