import type { IncidentSummary, Page } from '../../contracts/messages.js';
import type { NoticeKind } from '../../contracts/words.js';

type Always = 'v' | 'id' | 'reason' | 'reasons' | 'summary' | 'next' | 'url';
type Sometimes = 'evidence' | 'resolves' | 'repeats' | 'acknowledge' | 'group';

/** What a channel is told. A webhook gets it as it stands. */
export interface Message extends Readonly<Pick<Page, Always | Sometimes>> {
  readonly type: Page['type'] | 'acknowledged';
  /** Of a group, the first. A test has none. */
  readonly incident: IncidentSummary | null;
  readonly notice?: NoticeKind;
  readonly drill?: true;
}

export interface IncidentMessage extends Message {
  readonly incident: IncidentSummary;
}

/** What a page, its repeats and its resolution share, so that a service can tell that they belong together. */
export interface Topic {
  readonly key: string;
  /** Fixed when the topic begins, since to Alertmanager other labels are another alert. */
  readonly labels: Readonly<Record<string, string>>;
}

export function topicOf(key: string, { incident, group, drill }: Message): Topic {
  const one = incident && !group ? { target: incident.target, incident: incident.id } : undefined;
  return { key, labels: { ...(incident && { class: incident.class }), ...one, ...(drill && { drill: 'true' }) } };
}
