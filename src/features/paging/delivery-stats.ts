import { isoTime } from '../../text/time.js';
import type { DeliveryView } from './views.js';

const WELL = { failingSince: null, error: null, permanent: false } as const;

/** How sending to one address has gone. */
export class DeliveryStats {
  view: DeliveryView = { state: 'untried', delivered: 0, failed: 0, lastDeliveredAt: null, ...WELL };

  succeeded(): void {
    const { view } = this;
    this.view = { ...view, ...WELL, state: 'ok', delivered: view.delivered + 1, lastDeliveredAt: isoTime(Date.now()) };
  }

  failed(error: string, permanent: boolean): void {
    const { view } = this;
    const failingSince = view.failingSince ?? isoTime(Date.now());
    this.view = { ...view, state: 'failing', failed: view.failed + 1, failingSince, error, permanent };
  }
}
