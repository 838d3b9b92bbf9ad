import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { TransformsControl } from '../../api/routes/transforms.js';
import type { IncidentSummary } from '../../contracts/messages.js';
import type { Settings } from '../../contracts/settings.js';
import type { Misfit } from '../../contracts/transforms-views.js';
import { messageOf } from '../../text/errors.js';
import type { Feature, Host } from './feature.js';
import type { Desk } from './transforms/desk.js';

/** Repairs for payload drift. None of it is loaded until a schema is declared or somebody asks. */
export class TransformsFeature implements Feature, TransformsControl {
  private opened: Promise<Desk> | null = null;
  private readonly closing = new AbortController();

  constructor(private readonly host: Host) {}

  desk(): Promise<Desk> {
    return (this.opened ??= import('./transforms/desk.js').then(({ Desk }) =>
      Desk.open(this.host, this.closing.signal),
    ));
  }

  configure({ transforms, stateDir }: Settings): void {
    // An earlier configuration may have left orders with a proxy, or a delivery half done.
    if (transforms.targets.size === 0 && !existsSync(join(stateDir, 'transforms'))) return;
    this.desk()
      .then((desk) => desk.configure())
      .catch((error: unknown) => this.host.log.warn({}, `transforms could not be set up: ${messageOf(error)}`));
  }

  /** How the samples of an incident's route fail their schema; null if none does, or if that cannot be told. */
  async misfit(incident: string | Pick<IncidentSummary, 'id'>): Promise<Misfit | null> {
    const { repair, transforms } = this.host.settings();
    if (!repair.enabled || transforms.targets.size === 0) return null;
    return (await this.desk()).misfit(typeof incident === 'string' ? incident : incident.id).catch(() => null);
  }

  close(): Promise<void> {
    this.closing.abort();
    return Promise.resolve();
  }
}
