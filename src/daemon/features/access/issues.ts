import type { Issue, IssueList } from '../../../contracts/access-views.js';
import type { IncidentSummary } from '../../../contracts/messages.js';
import type { StatusView, TargetView } from '../../../contracts/views.js';
import { OWN_SOURCES } from '../../../contracts/words.js';
import { summarise } from '../../../engine/incident-view.js';
import type { Host } from '../feature.js';
import { failingChannels, unavailableRungs } from './health.js';

const URGENCIES: readonly Issue['urgency'][] = ['critical', 'high', 'low'];

function issue(
  kind: string,
  urgency: Issue['urgency'],
  title: string,
  detail: string,
  next: string,
  more: Partial<Issue> = {},
): Issue {
  const none = { target: null, incident: null, since: null, acknowledgedBy: null };
  return { kind, urgency, title, detail, ...none, next: `remedyd ${next}`, ...more };
}

function nextFor({ id, target, class: cause, state, reason }: IncidentSummary): string {
  if (state === 'awaiting-approval') return `approve ${id}`;
  if (reason === 'state-damaged') return `reset ${target}`;
  return ['nothing-to-shed', 'gate-closed', 'no-rung'].includes(reason) ? `explain ${target} ${cause}` : `show ${id}`;
}

function urgencyOf(
  { acknowledged, drill, state, target }: IncidentSummary,
  view: TargetView | undefined,
): Issue['urgency'] {
  if (acknowledged || drill || view?.hold || state === 'watching') return 'low';
  return target === OWN_SOURCES.daemon || view?.state === 'down' || view?.state === 'unhealthy' ? 'critical' : 'high';
}

function incidentIssues({ loop }: Host, { targets }: StatusView): Issue[] {
  const views = new Map(targets.map((target) => [target.name, target]));
  return [...loop.state.incidents.values()]
    .map(summarise)
    .filter(({ needsPerson, state }) => needsPerson && state !== 'ignored')
    .map((incident) => {
      const { id, title, why, target, state, openedAt, acknowledged } = incident;
      const kind = state === 'awaiting-approval' ? 'approval' : 'incident';
      const more = { target, incident: id, since: openedAt, acknowledgedBy: acknowledged?.actor ?? null };
      return issue(kind, urgencyOf(incident, views.get(target)), title, why, nextFor(incident), more);
    });
}

/** State that cannot be written, and a storm, are incidents of the daemon's own, and are listed as those. */
function* daemonIssues(host: Host, { ready, detail, paused, targets }: StatusView): Iterable<Issue> {
  if (!ready) yield issue('bus', 'critical', 'Diagnoses are not being taken', detail, 'health');
  for (const channel of failingChannels(host)) {
    yield issue('channel', 'high', `The channel ${channel.name} is failing`, channel.detail, 'notify test', {
      since: channel.since,
    });
  }
  if (paused) {
    const why = `nothing automatic is done${paused.why === null ? '' : `: ${paused.why}`}`;
    yield issue('pause', 'low', `${paused.actor} paused remedyd`, why, 'resume');
  }
  for (const target of targets) {
    for (const rung of unavailableRungs(target)) {
      const title = `The ${rung.actuator} rung of ${target.name} is unavailable`;
      yield issue('rung', 'low', title, rung.detail, `explain ${target.name} crash`, { target: target.name });
    }
  }
}

export function listIssues(host: Host, limit: number): IssueList {
  const status = host.control.status();
  const all = [...daemonIssues(host, status), ...incidentIssues(host, status)].sort(
    (a, b) => URGENCIES.indexOf(a.urgency) - URGENCIES.indexOf(b.urgency) || Number(a.incident) - Number(b.incident),
  );
  return { issues: all.slice(0, limit), total: all.length };
}
