import { z } from 'zod';
import { httpHeaders, httpUrl } from '../../config/schema/network.js';
import {
  ANY_SCALAR,
  anyText,
  duration,
  exactlyOneOf,
  fields,
  flag,
  InvalidValue,
  listOf,
  matching,
  numberIn,
  oneOf,
  optional,
  plainName,
  scalar,
  text,
} from '../../config/schema/values.js';
import { CLASSES, NOTICE_KINDS } from '../../contracts/words.js';
import { SEVERITIES } from './settings.js';
import { CHANNEL_KINDS } from './views.js';

const signingSecret = scalar('a signing secret', { type: 'string' }, (value) => {
  const [, key = ''] = /^(?:whsec_)?([A-Za-z\d+/]+={0,2})$/.exec(value.trim()) ?? [];
  const { length } = Buffer.from(key, 'base64');
  return length >= 24 && length <= 64
    ? key
    : new InvalidValue('expected whsec_ and then 24 to 64 bytes in base64, as "openssl rand -base64 32" gives');
});

const routingKey = scalar('an integration key', ANY_SCALAR, (value) =>
  /^\S{32}$/.test(value.trim())
    ? value.trim()
    : new InvalidValue('expected an Events API v2 integration key, which has 32 characters'),
);

const topicUrl = httpUrl.refine(
  (url) => /\/[\w-]{1,64}\/?$/.test(new URL(url).pathname),
  'must end in the topic, which is up to 64 letters, digits, "_" and "-"',
);

const labelName = z
  .string()
  .regex(/^[A-Za-z_]\w*$/, 'a label name is letters, digits and "_", and starts with no digit');

const someOf = <Item>(item: z.ZodType<Item>): z.ZodType<Item[]> =>
  listOf(item).refine((items) => items.length > 0, 'must not be empty, or the channel would get nothing');

const channelSchema = exactlyOneOf(
  CHANNEL_KINDS,
  fields({
    webhook: httpUrl.describe('Where pages are posted as JSON.'),
    pagerduty: routingKey.describe('The integration key of a PagerDuty service (Events API v2).'),
    slack: httpUrl.describe('The URL of a Slack incoming webhook.'),
    ntfy: topicUrl.describe('The URL of an ntfy topic.'),
    alertmanager: httpUrl.describe('The base URL of an Alertmanager.'),
    secret: listOf(signingSecret).describe(
      'webhook: signs as Standard Webhooks. Give two while one replaces the other.',
    ),
    url: httpUrl.describe("pagerduty: where events go, if not to PagerDuty's US region."),
    severity: oneOf(SEVERITIES).describe('pagerduty and alertmanager: the severity of a page.'),
    labels: z.record(labelName, anyText).describe('alertmanager: more labels for every alert.'),
    resend: duration.describe('alertmanager: how often a firing alert is sent again.'),
    token: matching(/^\s*[\x21-\x7e]+\s*$/, 'a token with no spaces').describe('Sent as a bearer token.'),
    headers: httpHeaders,
    timeout: duration.describe('How long one delivery may take.'),
    takes: someOf(oneOf(['pages', 'notices', ...NOTICE_KINDS])).describe(
      'Pages, all notices, or some kinds of notice.',
    ),
    classes: someOf(oneOf(CLASSES)).describe('Only incidents of these classes.'),
    targets: someOf(text('a name or a pattern')).describe('Only incidents of these targets; * stands for any text.'),
    repeat: fields({ every: duration, times: numberIn('integer', 0, 1000) }).describe(
      'How an unacknowledged page repeats.',
    ),
    next: text('the name of a channel').describe(
      'Gets a page that is still unacknowledged after its repeats, and no other.',
    ),
  }),
);
export type ChannelConfig = z.output<typeof channelSchema>;

export const notifyKeys = {
  notify: z.record(plainName, channelSchema).describe('The channels that get pages and notices, by name.'),
  grouping: fields({
    enabled: flag,
    min: numberIn('integer', 2, 1000).describe('How many related pages within a minute make a burst.'),
    wait: duration.describe('A burst is sent once it has been quiet for this long.'),
  }).describe('How related pages become one.'),
  heartbeat: z
    .union([httpUrl, z.strictObject({ url: httpUrl, ...optional({ every: duration }) })])
    .describe('A URL that is fetched for as long as remedyd runs, so that its silence can be noticed.'),
};

declare module '../../config/section.js' {
  interface FeatureConfig extends Written<typeof notifyKeys> {}
}
