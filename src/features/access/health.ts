import type { HealthPart, HealthStatus, HealthView } from '../../contracts/access-views.js';
import type { TargetView } from '../../contracts/views.js';
import type { AccessPort } from './port.js';

type Problem = HealthPart['problems'][number];

const WORST_FIRST: readonly HealthStatus[] = ['failing', 'degraded'];

function part(status: HealthStatus, detail: string, problems: readonly Problem[] = []): HealthPart {
  return { status, detail, problems };
}

export function failingChannels({ peers: { paging } }: AccessPort): (Problem & { since: string | null })[] {
  const heartbeat = paging.heartbeat();
  return [...paging.channels(), ...(heartbeat ? [{ ...heartbeat, name: 'heartbeat' }] : [])]
    .filter(({ state }) => state === 'failing')
    .map(({ name, error, failingSince }) => ({ name, detail: error ?? 'it is failing', since: failingSince }));
}

function channelsPart(host: AccessPort, undelivered: number): HealthPart {
  const channels = host.peers.paging.channels();
  const working = channels.filter(({ state }) => state !== 'failing').length;
  const problems = failingChannels(host).map(({ name, detail }) => ({ name, detail }));
  const status = working === 0 && channels.length > 0 ? 'failing' : problems.length > 0 ? 'degraded' : 'ok';
  const count = channels.length === 0 ? 'none is configured' : `${working} of ${channels.length} with no known fault`;
  return part(status, undelivered === 0 ? count : `${count}; ${undelivered} not yet delivered`, problems);
}

export function unavailableRungs({ rungs }: TargetView): { actuator: string; detail: string }[] {
  return rungs.flatMap(({ actuator, unavailable }) =>
    unavailable === null ? [] : [{ actuator, detail: unavailable }],
  );
}

function rungsPart(targets: readonly TargetView[]): HealthPart {
  const problems = targets.flatMap((target) =>
    unavailableRungs(target).map(({ actuator, detail }) => ({ name: `${target.name}, ${actuator}`, detail })),
  );
  const total = targets.reduce((sum, { rungs }) => sum + rungs.length, 0);
  return part(problems.length > 0 ? 'degraded' : 'ok', `${total - problems.length} of ${total} available`, problems);
}

export const isIll = ({ state }: TargetView): boolean => state === 'down' || state === 'unhealthy';

/** What remedyd is still mending, or a person has in hand, is degraded. It is failing once it is left to a person. */
function targetsPart(targets: readonly TargetView[]): HealthPart {
  const troubled = targets.flatMap((target) => {
    const open = target.incidents.filter(({ state }) => state !== 'watching' && state !== 'ignored');
    if (!isIll(target) && open.length === 0) return [];
    const stuck = open.some(({ state }) => state === 'escalated' || state === 'awaiting-approval');
    const detail = [target.state, ...open.map(({ id, state, reason }) => `#${id} ${state} (${reason})`)].join(', ');
    return [{ problem: { name: target.name, detail }, failing: stuck && !target.hold }];
  });
  const status = troubled.some(({ failing }) => failing) ? 'failing' : troubled.length > 0 ? 'degraded' : 'ok';
  const problems = troubled.map(({ problem }) => problem);
  return part(status, `${targets.length - troubled.length} of ${targets.length} well`, problems);
}

export function viewHealth(host: AccessPort): HealthView {
  const { ready, detail, stateFailure, undeliveredPages, targets } = host.control.status();
  const parts = {
    bus: part(ready ? 'ok' : 'failing', detail),
    state: stateFailure === null ? part('ok', 'it can be written') : part('failing', stateFailure),
    channels: channelsPart(host, undeliveredPages),
    rungs: rungsPart(targets),
    targets: targetsPart(targets),
  };
  const worst = WORST_FIRST.find((each) => Object.values(parts).some(({ status }) => status === each));
  return { status: worst ?? 'ok', parts };
}
