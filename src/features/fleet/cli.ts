import { print, table } from '../../cli/output.js';
import type { CommonOptions } from '../../cli/registry.js';
import { call } from '../../cli/remote.js';
import { formatDuration } from '../../text/duration.js';
import type { FleetDaemon, FleetGroup, FleetView } from './views.js';

const ago = (time: string): string =>
  `${formatDuration(Math.round((Date.now() - Date.parse(time)) / 1000) * 1000)} ago`;

function daemonRow({ name, state, paused, url, lastHeard, targetCount, needsPersonCount }: FleetDaemon): string[] {
  const shown = `${state === 'silent' ? 'SILENT' : state}${paused ? ', paused' : ''}`;
  return [name, shown, url, ago(lastHeard), String(targetCount), String(needsPersonCount)];
}

function targetRows({ name, state, targets, targetCount }: FleetDaemon): string[][] {
  const rows = targets.map((each) => [
    name,
    each.name,
    `${state === 'live' ? '' : 'was '}${each.state}`,
    each.group ?? '-',
  ]);
  return targetCount > rows.length ? [...rows, [name, `and ${targetCount - rows.length} more`]] : rows;
}

function groupLines({ name, maxDisrupted, caps, slots, disagreement }: FleetGroup): string[] {
  const cap = caps ? `; ${caps.left} of ${caps.max} attempts left in ${formatDuration(caps.windowMs)}` : '';
  return [
    '',
    `Group ${name}: ${slots.length} of ${maxDisrupted} slots taken${cap}`,
    ...slots.map(
      ({ daemon, target, forced, since }) =>
        `  ${target} on ${daemon}, ${forced ? 'went down' : 'granted'} ${ago(since)}`,
    ),
    ...(disagreement === null ? [] : [`  ${disagreement}`]),
  ];
}

function render({ cluster, detail, daemons, groups }: FleetView): string[] {
  const waiting = daemons.flatMap(({ name, needsPerson }) =>
    needsPerson.map(({ id, target, state, reason }) => [name, `#${id}`, target, `${state} (${reason})`]),
  );
  return [
    ...(cluster === 'alone' ? ['This daemon has no nats, so it knows of no other.', ''] : []),
    ...(cluster === 'unreachable' ? [`CLUSTER UNREACHABLE (${detail ?? ''}); this is what was last known.`, ''] : []),
    ...table([['DAEMON', 'STATE', 'URL', 'HEARD', 'TARGETS', 'NEEDS A PERSON'], ...daemons.map(daemonRow)]),
    '',
    ...table([['DAEMON', 'TARGET', 'STATE', 'GROUP'], ...daemons.flatMap(targetRows)]),
    ...(waiting.length > 0 ? ['', 'Needs a person:', ...table(waiting, '  ')] : []),
    ...groups.flatMap(groupLines),
  ];
}

export async function fleetStatus(options: CommonOptions): Promise<void> {
  const view = await call<FleetView>(options, 'GET', '/fleet');
  print(options, view, () => render(view));
}
