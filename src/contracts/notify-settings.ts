export interface NotifySettings {
  readonly channels: ReadonlyMap<string, ChannelSettings>;
}

export interface ChannelSettings {
  readonly webhook: string;
  readonly headers: Readonly<Record<string, string>>;
  readonly timeoutMs: number;
}
