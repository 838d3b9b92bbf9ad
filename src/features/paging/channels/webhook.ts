import { createHmac } from 'node:crypto';
import type { Channel } from '../channel.js';
import { post, reach, type Judge } from '../http.js';
import type { ChannelSettings } from '../settings.js';

/** Nothing is known of what a receiver means by its other refusals: a 404 may be a deploy in progress. */
const judge: Judge = (status) => (status === 410 ? 'gone' : undefined);

/** Posts the message as it stands, with the headers of Standard Webhooks. Each secret is a key in base64. */
export function webhook(settings: ChannelSettings, secrets: readonly string[]): Channel {
  return {
    reach: () => reach(settings),
    send(message) {
      const body = JSON.stringify(message);
      // The time is that of this try, since a verifier refuses one that is minutes old.
      const seconds = String(Math.floor(Date.now() / 1000));
      const signatures = secrets.map(
        (key) =>
          `v1,${createHmac('sha256', Buffer.from(key, 'base64')).update(`${message.id}.${seconds}.${body}`).digest('base64')}`,
      );
      const headers = {
        'idempotency-key': message.id,
        'webhook-id': message.id,
        'webhook-timestamp': seconds,
        ...(signatures.length > 0 && { 'webhook-signature': signatures.join(' ') }),
        ...settings.headers,
      };
      return post({ ...settings, headers }, body, judge);
    },
  };
}
