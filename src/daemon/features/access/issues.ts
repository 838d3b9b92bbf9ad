import type { Issue, IssueList } from '../../../contracts/access-views.js';
import type { IncidentSummary } from '../../../contracts/messages.js';
import type { StatusView, TargetView } from '../../../contracts/views.js';
import { OWN_SOURCES } from '../../../contracts/words.js';
import { summarise } from '../../../engine/incident-view.js';
import { nextVerb } from '../../../notify/next.js';
import type { Host } from '../feature.js';
import { failingChannels, unavailableRungs } from './health.js';

const URGENCIES: readonly Issue['urgency'][] = ['critical', 'high', 'low'];
const PASSED = 'it passed every check';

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

function urgencyOf(
  { acknowledged, drill, state, target }: IncidentSummary,
  view: TargetView | undefined,
): Issue['urgency'] {
  if (acknowledged || drill || view?.hold || state === 'watching') return 'low';
  return target === OWN_SOURCES.daemon || view?.state === 'down' || view?.state === 'unhealthy' ? 'critical' : 'high';
}

function incidentIssues({ loop }: Host, { targets }: StatusView): Issue[] {
  const views = new Map(targets.map((target) => [target.name, target]));
  return [...loop.state.incidents.values()].flatMap((live) => {
    const incident = summarise(live);
    if (!incident.needsPerson || incident.state === 'ignored') return [];
    const next = nextVerb(incident, live.paged.at(-1) ?? live.reason, live.exitAt !== null);
    const { id, title, why, target, state, openedAt, acknowledged } = incident;
    const kind = state === 'awaiting-approval' ? 'approval' : 'incident';
    const more = { target, incident: id, since: openedAt, acknowledgedBy: acknowledged?.actor ?? null };
    const detail = kind === 'approval' && incident.plan ? `${why} (${incident.plan.action})` : why;
    return issue(kind, urgencyOf(incident, views.get(target)), title, detail, next, more);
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

function* codeFixIssues({ features }: Host): Iterable<Issue> {
  for (const { id, state, target, incident, changedAt, why } of features.codeFix.list().fixes) {
    const more = { target, incident, since: changedAt };
    const next = `code-fix show ${id}`;
    if (state === 'ready')
      yield issue('code-fix', 'high', `A code fix for ${target} awaits a reviewer`, why ?? PASSED, next, more);
    if (state === 'live') {
      const detail = 'take its patch into the repository, update the checkout and reload';
      yield issue('code-fix', 'low', `${target} runs code fix ${id}, and not its checkout`, detail, next, more);
    }
  }
}

async function transformIssues(host: Host): Promise<Issue[]> {
  const { repair, transforms } = host.settings();
  if (!repair.enabled || transforms.targets.size === 0) return [];
  // Transforms that cannot be read are logged as such, and must not hide the other issues.
  const desk = await host.features.transforms.desk().catch(() => null);
  return (desk?.awaitingReview() ?? []).map(({ id, target, route, incident, createdAt }) => {
    const title = `A transform for ${route} of ${target} awaits a reviewer`;
    return issue('transform', 'high', title, PASSED, `transform show ${id}`, { target, incident, since: createdAt });
  });
}

export async function listIssues(host: Host, limit: number): Promise<IssueList> {
  const repairs = [...(await transformIssues(host)), ...codeFixIssues(host)];
  const status = host.control.status();
  const all = [...daemonIssues(host, status), ...incidentIssues(host, status), ...repairs].sort(
    (a, b) => URGENCIES.indexOf(a.urgency) - URGENCIES.indexOf(b.urgency) || Number(a.incident) - Number(b.incident),
  );
  return { issues: all.slice(0, limit), total: all.length };
}
