import type { ChannelSettings } from '../contracts/notify-settings.js';
import type { IncidentMessage } from './message.js';
import { OWN_SOURCES } from '../contracts/words.js';

function fits(pattern: string, name: string): boolean {
  const pieces = pattern.split(/\*+/).map((piece) => piece.replace(/\W/g, '\\$&'));
  return new RegExp(`^${pieces.join('.*')}$`).test(name);
}

export function wants(
  { takes, classes, targets, service }: ChannelSettings,
  { notice, incident }: IncidentMessage,
): boolean {
  // An alert that comes back to us unmatched is an ambiguous incident, whose notice would go round for ever.
  if (service.kind === 'alertmanager' && incident.target === OWN_SOURCES.alerts) return false;
  return (
    takes.includes(notice ?? 'pages') &&
    (classes?.some((each) => each === incident.class) ?? true) &&
    (targets?.some((pattern) => fits(pattern, incident.target)) ?? true)
  );
}
