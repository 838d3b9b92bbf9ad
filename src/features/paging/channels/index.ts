import type { Channel } from '../channel.js';
import { reach } from '../http.js';
import type { ChannelSettings } from '../settings.js';
import type { ChannelDefinition } from './definition.js';
import { CHANNEL_KINDS, type ChannelKind } from './kinds.js';

const definitions = await Promise.all(
  CHANNEL_KINDS.map(async (kind) => [kind, ((await import(`./${kind}.js`)) as { default: unknown }).default]),
);

export const CHANNELS = Object.fromEntries(definitions) as Record<ChannelKind, ChannelDefinition>;

export function createChannel(settings: ChannelSettings, daemon: string): Channel {
  return { ...CHANNELS[settings.service.kind].create(settings, daemon), reach: () => reach(settings) };
}
