import { pause } from '../../sys/pause.js';
import type { ChannelQueueOwner } from './channel-queue.js';
import { DeliveryStats } from './delivery-stats.js';
import { exchange } from './http.js';
import type { HeartbeatSettings } from './settings.js';

const TIMEOUT_MS = 10_000;

/** Fetches a URL at once and then at intervals, for a monitor that raises the alarm when that stops. */
export class Heartbeat {
  readonly stats = new DeliveryStats();
  private readonly stopped = new AbortController();

  constructor(
    readonly settings: HeartbeatSettings,
    private readonly owner: Pick<ChannelQueueOwner, 'log' | 'describe' | 'changed'>,
  ) {
    void this.beat();
  }

  stop(): void {
    this.stopped.abort();
  }

  private async beat(): Promise<void> {
    const { url, everyMs } = this.settings;
    const { signal } = this.stopped;
    const before = this.stats.view.state;
    const error = await exchange(url, { method: 'GET', signal }, TIMEOUT_MS).then(
      ({ ok, said }) => (ok ? null : this.owner.describe(said)),
      (cause: unknown) => this.owner.describe(cause),
    );
    if (signal.aborted) return;
    if (error === null) this.stats.succeeded();
    else this.stats.failed(error, false);
    if (error !== null && before !== 'failing') this.owner.log.warn({}, `the heartbeat failed: ${error}`);
    if (this.stats.view.state !== before) this.owner.changed();
    if (await pause(everyMs, signal)) void this.beat();
  }
}
