import { withinAwake } from '../clock/awake-timeout.js';
import type { ChannelSettings } from '../contracts/notify-settings.js';
import { httpRequest } from '../net/http.js';
import { formatDuration } from '../text/duration.js';
import { BusyError, type Channel } from './channel.js';

function retryAfterMs(header: string | undefined): number {
  if (header === undefined) return NaN;
  return /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
}

/** Only a 2xx is a delivery. A redirect is not followed, since the page and the headers would go somewhere else. */
export function webhookChannel({ webhook, headers, timeoutMs }: ChannelSettings): Channel {
  return (page) =>
    withinAwake(timeoutMs, async (signal) => {
      const response = await httpRequest(webhook, {
        method: 'POST',
        headers: { 'content-type': 'application/json', 'idempotency-key': page.id, ...headers },
        body: JSON.stringify(page),
        signal,
      }).catch((cause: unknown) => {
        throw signal.aborted ? new Error(`no answer in ${formatDuration(timeoutMs)}`, { cause }) : cause;
      });
      response.destroy();
      const status = response.statusCode ?? 0;
      if (status >= 200 && status < 300) return;
      const waitMs = retryAfterMs(response.headers['retry-after']);
      throw waitMs > 0 ? new BusyError(`HTTP ${status}`, waitMs) : new Error(`HTTP ${status}`);
    });
}
