import { createHmac } from 'node:crypto';
import { post, type StatusPolicy } from '../http.js';
import { defineChannel } from './definition.js';

/** Nothing is known of what a receiver means by its other refusals: a 404 may be a deploy in progress. */
const statusPolicy: StatusPolicy = (status) => (status === 410 ? 'gone' : undefined);

/** Posts the message as it stands, with the headers of Standard Webhooks. Each secret is a key in base64. */
export default defineChannel({
  address: ({ httpUrl }) => httpUrl.describe('Where pages are posted as JSON.'),
  options({ InvalidValue, listOf, scalar }) {
    const signingSecret = scalar('a signing secret', { type: 'string' }, (value) => {
      const [, key = ''] = /^(?:whsec_)?([A-Za-z\d+/]+={0,2})$/.exec(value.trim()) ?? [];
      const { length } = Buffer.from(key, 'base64');
      return length >= 24 && length <= 64
        ? key
        : new InvalidValue('expected whsec_ and then 24 to 64 bytes in base64, as "openssl rand -base64 32" gives');
    });
    return {
      secret: listOf(signingSecret).describe('signs as Standard Webhooks. Give two while one replaces the other.'),
    };
  },
  resolve: (_, { secret }) => ({ secrets: secret ?? [] }),
  secrets: ({ secrets }) => secrets,

  create: (settings) => ({
    send(message) {
      const body = JSON.stringify(message);
      // The time is that of this try, since a verifier refuses one that is minutes old.
      const seconds = String(Math.floor(Date.now() / 1000));
      const signatures = settings.service.secrets.map(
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
      return post({ ...settings, headers }, body, statusPolicy);
    },
  }),
});
