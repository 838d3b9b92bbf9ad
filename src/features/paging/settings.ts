import type { DiagnosisClass } from '../../contracts/words.js';
import type { Takes } from './views.js';

export const SEVERITIES = ['critical', 'error', 'warning', 'info'] as const;
export type Severity = (typeof SEVERITIES)[number];

/** The name under which the pages on NATS are listed among the channels. */
export const NATS_CHANNEL = 'remedyd-nats';

export interface NotifySettings {
  readonly channels: ReadonlyMap<string, ChannelSettings>;
  readonly grouping: GroupingSettings;
  readonly heartbeat: HeartbeatSettings | null;
}

export type Service =
  | { readonly kind: 'webhook'; readonly secrets: readonly string[] }
  | { readonly kind: 'pagerduty'; readonly routingKey: string; readonly severity: Severity }
  | { readonly kind: 'slack' }
  | { readonly kind: 'ntfy' }
  | {
      readonly kind: 'alertmanager';
      readonly severity: Severity;
      readonly labels: Readonly<Record<string, string>>;
      readonly resendMs: number;
    };

export interface ChannelSettings {
  readonly service: Service;
  readonly url: string;
  readonly headers: Readonly<Record<string, string>>;
  readonly timeoutMs: number;
  readonly takes: readonly Takes[];
  /** Null takes every class. */
  readonly classes: readonly DiagnosisClass[] | null;
  /** Names and patterns; null takes every target. */
  readonly targets: readonly string[] | null;
  readonly repeat: { readonly everyMs: number; readonly times: number };
  readonly next: string | null;
  /** It is another channel's `next`. */
  readonly standby: boolean;
}

export interface GroupingSettings {
  readonly enabled: boolean;
  readonly min: number;
  readonly waitMs: number;
}

export interface HeartbeatSettings {
  readonly url: string;
  readonly everyMs: number;
}

declare module '../../contracts/settings.js' {
  interface FeatureSettings {
    readonly notify: NotifySettings;
  }
}
