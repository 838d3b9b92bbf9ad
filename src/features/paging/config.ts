import type { Problem } from '../../config/problems.js';
import type { Section } from '../../config/section.js';
import { isPattern, patternFor } from '../../contracts/patterns.js';
import { formsOfSecret, secretsIn } from '../../contracts/secrets.js';
import { didYouMean } from '../../contracts/suggest.js';
import { isOwnSource, NOTICE_KINDS } from '../../contracts/words.js';
import { notifyKeys, type ChannelConfig } from './schema.js';
import { NATS_CHANNEL, type ChannelSettings, type NotifySettings, type Service } from './settings.js';
import type { ChannelKind } from './views.js';

const PAGERDUTY_URL = 'https://events.pagerduty.com/v2/enqueue';

const ONLY_FOR: readonly (readonly [keyof ChannelConfig, readonly ChannelKind[]])[] = [
  ['secret', ['webhook']],
  ['url', ['pagerduty']],
  ['severity', ['pagerduty', 'alertmanager']],
  ['labels', ['alertmanager']],
  ['resend', ['alertmanager']],
];

function serviceOf(channel: ChannelConfig): { service: Service; url: string } {
  const { pagerduty, slack, ntfy, alertmanager } = channel;
  const severity = channel.severity ?? 'critical';
  if (pagerduty)
    return { service: { kind: 'pagerduty', routingKey: pagerduty, severity }, url: channel.url ?? PAGERDUTY_URL };
  if (slack) return { service: { kind: 'slack' }, url: slack };
  if (ntfy) return { service: { kind: 'ntfy' }, url: ntfy };
  if (!alertmanager) return { service: { kind: 'webhook', secrets: channel.secret ?? [] }, url: channel.webhook ?? '' };
  const resendMs = channel.resend ?? 60_000;
  return { service: { kind: 'alertmanager', severity, labels: channel.labels ?? {}, resendMs }, url: alertmanager };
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

function secretsOf({ service, url, headers }: ChannelSettings): string[] {
  const own = service.kind === 'webhook' ? service.secrets : service.kind === 'pagerduty' ? [service.routingKey] : [];
  return [url, ...Object.values(headers), ...own];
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

export const section: Section<'notify'> = {
  name: 'notify',
  keys: () => ({ top: notifyKeys }),
  resolve({ notify, grouping, heartbeat }) {
    const declared = Object.entries(notify ?? {});
    const standbys = new Set(declared.map(([, { next }]) => next));
    const pulse = typeof heartbeat === 'string' ? { url: heartbeat, every: null } : heartbeat;
    return {
      channels: new Map(declared.map(([name, channel]) => [name, resolveChannel(channel, standbys.has(name))])),
      grouping: { enabled: grouping?.enabled ?? true, min: grouping?.min ?? 5, waitMs: grouping?.wait ?? 3000 },
      heartbeat: pulse ? { url: pulse.url, everyMs: pulse.every ?? 60_000 } : null,
    };
  },

  secrets: ({ channels, heartbeat }) =>
    [...[...channels.values()].flatMap(secretsOf), ...(heartbeat ? [heartbeat.url] : [])].flatMap(formsOfSecret),

  credentials: ({ channels, heartbeat }) => ({
    whole: [...[...channels.values()].flatMap(channelCredentials), heartbeat?.url],
  }),

  *problems({ config, settings }): Iterable<Problem> {
    for (const [name, channel] of Object.entries(config.notify ?? {})) {
      if (name === NATS_CHANNEL) yield { path: ['notify', name], message: 'this name stands for the pages on NATS' };
      const { kind } = serviceOf(channel).service;
      for (const [key, kinds] of ONLY_FOR) {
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

/** A header such as `x-stage: production` is none, or NODE_ENV would count as a copy of it. */
function channelCredentials({ service, url, headers }: ChannelSettings): string[] {
  const keys = service.kind === 'webhook' ? service.secrets : service.kind === 'pagerduty' ? [service.routingKey] : [];
  return [url, ...keys, ...secretsIn(headers, { declared: true })];
}
