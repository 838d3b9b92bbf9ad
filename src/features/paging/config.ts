import type { Problem } from '../../config/problems.js';
import type { Section } from '../../config/section.js';
import { isPattern, patternFor } from '../../contracts/patterns.js';
import { formsOfSecret, secretsIn } from '../../contracts/secrets.js';
import { didYouMean } from '../../contracts/suggest.js';
import { isOwnSource, NOTICE_KINDS } from '../../contracts/words.js';
import { CHANNELS } from './channels/index.js';
import { CHANNEL_KINDS } from './channels/kinds.js';
import { notifyKeys, OPTIONS, type ChannelConfig } from './schema.js';
import { NATS_CHANNEL, type ChannelSettings, type NotifySettings } from './settings.js';

function serviceOf(channel: ChannelConfig): Pick<ChannelSettings, 'service' | 'url'> {
  const kind = CHANNEL_KINDS.find((each) => channel[each]) ?? CHANNEL_KINDS[0];
  const address = channel[kind] ?? '';
  const { url = address, ...own } = CHANNELS[kind].resolve?.(address, channel) ?? {};
  return { service: { kind, ...own }, url };
}

function resolveChannel(channel: ChannelConfig, standby: boolean): ChannelSettings {
  const { token, headers, timeout, takes, classes, targets, repeat, next } = channel;
  return {
    ...serviceOf(channel),
    headers: { ...(token ? { authorization: `Bearer ${token.trim()}` } : {}), ...headers },
    timeoutMs: timeout ?? 10_000,
    takes: [...new Set(takes?.flatMap((word) => (word === 'notices' ? NOTICE_KINDS : [word])) ?? (['pages'] as const))],
    classes: classes ?? null,
    targets: targets ?? null,
    repeat: { everyMs: repeat?.every ?? 1_800_000, times: repeat?.times ?? 2 },
    next: next ?? null,
    standby,
  };
}

function secretsOf({ service, url }: ChannelSettings): string[] {
  return [url, ...(CHANNELS[service.kind].secrets?.(service) ?? [])];
}

function faultOfNext(name: string, channels: NotifySettings['channels']): string | undefined {
  const { next = null, takes = [] } = channels.get(name) ?? {};
  if (next === null) return undefined;
  const following = channels.get(next);
  if (!following) return `no channel has that name${didYouMean(next, [...channels.keys()])}`;
  if (!takes.includes('pages')) return 'this channel takes no pages, so it has none to pass on';
  if (!following.takes.includes('pages')) return 'that channel takes no pages';
  const passed = new Set<string>();
  for (let at: string | null = next; at !== null && !passed.has(at); at = channels.get(at)?.next ?? null)
    passed.add(at);
  return passed.has(name) ? 'leads back to this channel, so no page would start anywhere' : undefined;
}

export const section: Section<'notify', typeof notifyKeys> = {
  name: 'notify',
  keys: () => ({ top: notifyKeys }),
  resolve({ notify, grouping, heartbeat }) {
    const declared = Object.entries(notify ?? {});
    const standbys = new Set(declared.map(([, { next }]) => next));
    const ping = typeof heartbeat === 'string' ? { url: heartbeat, every: null } : heartbeat;
    return {
      channels: new Map(declared.map(([name, channel]) => [name, resolveChannel(channel, standbys.has(name))])),
      grouping: { enabled: grouping?.enabled ?? true, min: grouping?.min ?? 5, waitMs: grouping?.wait ?? 3000 },
      heartbeat: ping ? { url: ping.url, everyMs: ping.every ?? 60_000 } : null,
    };
  },

  secrets: ({ channels, heartbeat }) =>
    [...channels.values()]
      .flatMap((each) => [...secretsOf(each), ...Object.values(each.headers)])
      .concat(heartbeat?.url ?? [])
      .flatMap(formsOfSecret),

  // A header such as `x-stage: production` is no credential, or NODE_ENV would count as a copy of it.
  credentials: ({ channels, heartbeat }) => ({
    whole: [...channels.values()]
      .flatMap((each) => [...secretsOf(each), ...secretsIn(each.headers, { declared: true })])
      .concat(heartbeat?.url ?? []),
  }),

  *problems({ config, settings }): Iterable<Problem> {
    for (const [name, channel] of Object.entries<ChannelConfig>(config.notify ?? {})) {
      if (name === NATS_CHANNEL) yield { path: ['notify', name], message: 'this name stands for the pages on NATS' };
      const { kind } = serviceOf(channel).service;
      for (const [key, { kinds }] of OPTIONS) {
        if (channel[key] && !kinds.includes(kind))
          yield { path: ['notify', name, key], message: `is for ${kinds.join(' and ')} channels, not for ${kind}` };
      }
      const message = faultOfNext(name, settings.notify.channels);
      if (message) yield { path: ['notify', name, 'next'], message };
    }
  },

  *warnings({ settings }): Iterable<Problem> {
    const { channels } = settings.notify;
    for (const [name, { targets }] of channels) {
      for (const [at, target] of (targets ?? []).entries()) {
        if (
          isPattern(target) ||
          isOwnSource(target) ||
          settings.targets.has(target) ||
          patternFor(settings.patterns, target)
        )
          continue;
        const message = `no target has that name${didYouMean(target, [...settings.targets.keys()])}`;
        yield { path: ['notify', name, 'targets', at], message };
      }
    }
    if (!settings.nats && channels.size === 0)
      yield { path: ['notify'], message: 'no channel (neither notify nor nats), so a page is only a log line' };
    const catchAll = [...channels.values()].some(
      ({ takes, classes, targets, standby }) => takes.includes('pages') && !classes && !targets && !standby,
    );
    if (channels.size > 0 && !catchAll && !settings.nats)
      yield { path: ['notify'], message: 'no channel takes every page, so one that fits none is only a log line' };
  },
};
