import type { IncidentSummary } from '../../contracts/messages.js';
import type { NoticeKind } from '../../contracts/words.js';

/** What a channel is told. A webhook gets it as it stands. */
export interface Message {
  readonly v: 1;
  readonly type: 'page' | 'resolved' | 'acknowledged' | 'notice' | 'test';
  readonly id: string;
  readonly reason: string;
  readonly reasons: readonly string[];
  readonly summary: string;
  readonly next: string;
  readonly url: string;
  /** Of a group, the first. A test has none. */
  readonly incident: IncidentSummary | null;
  readonly notice?: NoticeKind;
  readonly drill?: true;
  readonly evidence?: readonly string[];
  readonly resolves?: readonly string[];
  /** On a page that is sent again or passed on: the id of the first, and the command that stops it. */
  readonly repeats?: string;
  readonly acknowledge?: string;
  readonly group?: {
    readonly count: number;
    /** The first of them. */
    readonly incidents: readonly { readonly id: string; readonly target: string; readonly title: string }[];
  };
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
