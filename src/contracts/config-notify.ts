import { z } from 'zod';
import { httpUrl } from './config-network.js';
import { ANY_SCALAR, Refusal, duration, optional, plainName, scalar } from './config-values.js';

const headerName = z
  .string()
  .regex(/^[\w!#$%&'*+.^`|~-]+$/, 'not a valid header name')
  .refine((name) => !/^(content-length|transfer-encoding)$/i.test(name), 'remedyd sets this header itself');

// A value that came from a file or a block scalar ends in a newline, which is no part of it.
const headerValue = scalar('text', ANY_SCALAR, (value) =>
  /^[\t\x20-\x7e\xa0-\xff]*$/.test(value.trim())
    ? value.trim()
    : new Refusal('cannot be sent: a header value is one line of Latin-1 text'),
);

export const channelSchema = z.strictObject({
  webhook: httpUrl.describe('Where pages are posted.'),
  ...optional({ headers: z.record(headerName, headerValue), timeout: duration }),
});

export const notifyKeys = {
  notify: z.record(plainName, channelSchema).describe('The channels that get pages, by name.'),
};
