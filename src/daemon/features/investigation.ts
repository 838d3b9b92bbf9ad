import type { InvestigationControl } from '../../api/routes/investigation.js';
import type { Investigation } from '../../contracts/investigation-views.js';
import type { Feature, Host } from './feature.js';

export class InvestigationFeature implements Feature, InvestigationControl {
  constructor(private readonly host: Host) {}

  close(): Promise<void> {
    return Promise.resolve();
  }

  of(_incident: string): Promise<Investigation | null> {
    return Promise.resolve(null);
  }
}
