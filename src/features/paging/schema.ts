import { z } from 'zod';
import * as network from '../../config/schema/network.js';
import * as v from '../../config/schema/values.js';
import { CLASSES, NOTICE_KINDS } from '../../contracts/words.js';
import { CHANNELS } from './channels/index.js';
import { CHANNEL_KINDS, type ChannelKind } from './channels/kinds.js';

const schemas = { ...v, ...network };
const { httpHeaders, httpUrl } = network;

const addresses = Object.fromEntries(CHANNEL_KINDS.map((kind) => [kind, CHANNELS[kind].address(schemas)]));

/** Each option, and the kinds that take it. */
export const OPTIONS = new Map<string, { schema: z.ZodType; kinds: ChannelKind[] }>();
for (const kind of CHANNEL_KINDS) {
  for (const [key, schema] of Object.entries(CHANNELS[kind].options?.(schemas) ?? {}))
    OPTIONS.set(key, { schema, kinds: [...(OPTIONS.get(key)?.kinds ?? []), kind] });
}
const options = [...OPTIONS].map(
  ([key, { schema, kinds }]) => [key, schema.describe(`${kinds.join(' and ')}: ${schema.description ?? ''}`)] as const,
);

const someOf = <Item>(item: z.ZodType<Item>): z.ZodType<Item[]> =>
  v.listOf(item).refine((items) => items.length > 0, 'must not be empty, or the channel would get nothing');

const channelSchema = v.exactlyOneOf(
  CHANNEL_KINDS,
  v.fields({
    ...(addresses as Record<ChannelKind, z.ZodType<string>>),
    ...Object.fromEntries(options),
    token: v.matching(/^\s*[\x21-\x7e]+\s*$/, 'a token with no spaces').describe('Sent as a bearer token.'),
    headers: httpHeaders,
    timeout: v.duration.describe('How long one delivery may take.'),
    takes: someOf(v.oneOf(['pages', 'notices', ...NOTICE_KINDS])).describe(
      'Pages, all notices, or some kinds of notice.',
    ),
    classes: someOf(v.oneOf(CLASSES)).describe('Only incidents of these classes.'),
    targets: someOf(v.text('a name or a pattern')).describe('Only incidents of these targets; * stands for any text.'),
    repeat: v
      .fields({ every: v.duration, times: v.numberIn('integer', 0, 1000) })
      .describe('How an unacknowledged page repeats.'),
    next: v
      .text('the name of a channel')
      .describe('Gets a page that is still unacknowledged after its repeats, and no other.'),
  }),
);
export type ChannelConfig = z.output<typeof channelSchema> & Record<string, unknown>;

export const notifyKeys = {
  notify: z.record(v.plainName, channelSchema).describe('The channels that get pages and notices, by name.'),
  grouping: v
    .fields({
      enabled: v.flag,
      min: v.numberIn('integer', 2, 1000).describe('How many related pages within a minute make a burst.'),
      wait: v.duration.describe('A burst is sent once it has been quiet for this long.'),
    })
    .describe('How related pages become one.'),
  heartbeat: z
    .union([httpUrl, z.strictObject({ url: httpUrl, ...v.optional({ every: v.duration }) })])
    .describe('A URL that is fetched for as long as remedyd runs, so that its silence can be noticed.'),
};
