import { isPattern, matches } from '../../contracts/patterns.js';
import { OWN_SOURCES } from '../../contracts/words.js';
import type { HeldMessage } from './batcher.js';
import type { IncidentMessage } from './message.js';
import type { ChannelSettings } from './settings.js';

type Subject = Pick<IncidentMessage, 'notice'> & {
  readonly incident: { readonly target: string; readonly class: string };
};

const fits = (pattern: string, name: string): boolean =>
  isPattern(pattern) ? matches(pattern, name) : pattern === name;

export function wants({ takes, classes, targets, service }: ChannelSettings, { notice, incident }: Subject): boolean {
  // An alert that comes back to us unmatched is an ambiguous incident, whose notice would go round for ever.
  if (service.sendsAlerts && incident.target === OWN_SOURCES.alerts) return false;
  return (
    takes.includes(notice ?? 'pages') &&
    (classes?.some((each) => each === incident.class) ?? true) &&
    (targets?.some((pattern) => fits(pattern, incident.target)) ?? true)
  );
}

export function wantedBy(name: string, channel: ChannelSettings, related: readonly HeldMessage[]): IncidentMessage[] {
  return related.flatMap(({ message, except }) =>
    wants(channel, message) && !except?.includes(name) ? [message] : [],
  );
}
