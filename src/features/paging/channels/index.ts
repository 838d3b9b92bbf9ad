import type { Channel } from '../channel.js';
import { reach } from '../http.js';
import type { ChannelSettings } from '../settings.js';
import type { ChannelDefinition } from './definition.js';
import { CHANNEL_KINDS, type ChannelKind } from './kinds.js';

export const CHANNELS = {} as Record<ChannelKind, ChannelDefinition>;
for (const kind of CHANNEL_KINDS)
  CHANNELS[kind] = ((await import(`./${kind}.js`)) as { default: ChannelDefinition }).default;

export function createChannel(settings: ChannelSettings, daemon: string): Channel {
  return { ...CHANNELS[settings.service.kind].create(settings, daemon), reach: () => reach(settings) };
}
