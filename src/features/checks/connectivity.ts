import type { Rung } from '../../contracts/rungs.js';
import type { Target } from '../../contracts/settings.js';
import { bounded } from '../../daemon/actuator-call.js';
import { PROCESS_RUNG } from '../../engine/ladder.js';
import { formatDuration } from '../../text/duration.js';
import { messageOf } from '../../text/errors.js';
import { finding } from './findings.js';
import type { ChecksPort } from './port.js';
import type { CheckFinding } from './views.js';

const AT_ONCE = 16;
const RUNG_TIMEOUT_MS = 10_000;
/** In these, a failing probe is to be expected. */
const NOT_SERVING = ['restarting', 'stopping', 'stopped', 'paused', 'deploying', 'shed', 'finished'];

async function aFewAtOnce(
  tasks: readonly (() => Promise<CheckFinding>)[],
  signal: AbortSignal,
): Promise<CheckFinding[]> {
  const findings: CheckFinding[] = [];
  const queue = tasks.entries();
  const work = async (): Promise<void> => {
    for (const [index, task] of queue) {
      signal.throwIfAborted();
      findings[index] = await task();
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  return findings;
}

export function checkBus(host: ChecksPort): CheckFinding[] {
  const { ready, detail } = host.bus.status();
  return [finding(host.settings().nats ? 'NATS' : 'bus', ready ? 'passed' : 'failed', detail)];
}

/** The engine is not told: it has its own schedule of probes, and counts their failures. */
export function checkProbes(
  { loop, control, probe: runProbe }: ChecksPort,
  signal: AbortSignal,
): Promise<CheckFinding[]> {
  const tasks = [...loop.targets.values()].flatMap(({ name, probe }) => {
    if (!probe) return [];
    return async () => {
      const state = control.target(name)?.state ?? 'stopped';
      if (NOT_SERVING.includes(state)) return finding(name, 'skipped', `it is ${state}`);
      const { ok, detail, cure, tookMs } = await runProbe(probe, signal);
      if (cure !== null) return finding(name, 'warning', `its probe gives no verdict: ${detail}. ${cure}`);
      if (!ok)
        return state === 'starting'
          ? finding(name, 'warning', `it is starting: ${detail}`)
          : finding(name, 'failed', detail);
      return finding(
        name,
        tookMs > (probe.slowMs ?? Infinity) ? 'warning' : 'passed',
        `answered in ${formatDuration(tookMs)}`,
      );
    };
  });
  return aFewAtOnce(tasks, signal);
}

async function checkRung(
  host: ChecksPort,
  target: Target,
  { actuator: name, actions, gates }: Rung,
  signal: AbortSignal,
): Promise<CheckFinding> {
  const say = (status: CheckFinding['status'], detail: string): CheckFinding =>
    finding(target.name, status, `${name}: ${detail}`);
  const actuator = host.rungs.get(name);
  const closed = actions.flatMap((action) => gates[action] ?? []);
  if (name === PROCESS_RUNG) return say('passed', 'it is part of the daemon');
  if (closed[0] !== undefined && closed.length === actions.length)
    return say('skipped', `its gate is closed; ${closed[0]}`);
  if (name === 'controller' && !host.bus.status().ready) return say('failed', 'the bus to it is away');
  if (!actuator) return say('failed', 'it is not loaded');
  try {
    const { state } = await bounded((limited) => actuator.observe(target, limited), RUNG_TIMEOUT_MS, signal);
    return state === 'unknown'
      ? say('skipped', 'only an action would show whether it works')
      : say('passed', `it answers that the target is ${state}`);
  } catch (error) {
    return say('failed', messageOf(error));
  }
}

export function checkRungs(host: ChecksPort, signal: AbortSignal): Promise<CheckFinding[]> {
  const targets = [...host.settings().targets.values()];
  return aFewAtOnce(
    targets.flatMap((target) => target.rungs.map((rung) => () => checkRung(host, target, rung, signal))),
    signal,
  );
}

export async function checkChannels({ peers: { paging } }: ChecksPort): Promise<CheckFinding[]> {
  const trials = await Promise.all(paging.channels().map(({ name }) => paging.reach(name)));
  return trials.map(({ name, ok, detail }) => finding(name, ok ? 'passed' : 'failed', detail));
}
