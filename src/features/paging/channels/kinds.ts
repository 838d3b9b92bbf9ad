/** Each has a file of its name in this folder, whose default export is its `ChannelDefinition`. */
export const CHANNEL_KINDS = ['webhook', 'pagerduty', 'slack', 'ntfy', 'alertmanager'] as const;

export type ChannelKind = (typeof CHANNEL_KINDS)[number];
