import type { DiagnosisClass } from '../../contracts/words.js';
import type { ChannelKind } from './channels/kinds.js';
import type { Takes } from './views.js';

/** The name under which the pages on NATS are listed among the channels. */
export const NATS_CHANNEL = 'remedyd-nats';

export interface NotifySettings {
  readonly channels: ReadonlyMap<string, ChannelSettings>;
  readonly grouping: GroupingSettings;
  readonly heartbeat: HeartbeatSettings | null;
}

/** What paging knows of the service behind a channel. Each kind adds settings of its own. */
export interface Service {
  readonly kind: ChannelKind;
  /** It is told when a page is acknowledged. */
  readonly takesAcknowledgements?: boolean;
  /** An open page is sent again this often. */
  readonly resendMs?: number;
  /** What it is sent may come back to remedyd as an alert. */
  readonly sendsAlerts?: boolean;
}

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
