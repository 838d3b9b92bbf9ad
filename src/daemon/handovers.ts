import { setTimeout as delay } from 'node:timers/promises';
import type { Supervisor } from '../contracts/supervisor.js';
import { isObservable } from '../engine/condition.js';
import type { RunProbe } from './detector.js';
import type { Loop } from './loop.js';

const SHORTEST_WAIT_MS = 1000;
const RETRY_MS = 100;

export interface HandoverParts {
  readonly loop: Loop;
  readonly supervisor: Pick<Supervisor, 'pid' | 'refuseHandover'>;
  readonly runProbe: RunProbe;
}

/**
 * A target that was serving has left itself to a descendant, which may be a successor or only a stray helper. A
 * successor gets twice the target's longest start to pass the probe. Otherwise the exit was the end of the target.
 */
export async function judgeHandover({ loop, supervisor, runProbe }: HandoverParts, name: string): Promise<void> {
  const probe = loop.targets.get(name)?.probe;
  if (!probe || loop.state.runtimes.get(name)?.probe === 'unknown') return;
  const heir = supervisor.pid(name);
  const stands = (): boolean =>
    loop.life === 'running' && supervisor.pid(name) === heir && loop.ask(isObservable, name);
  const until = loop.now() + Math.max(SHORTEST_WAIT_MS, 2 * (loop.state.targets.get(name)?.longestStartMs ?? 0));
  while (stands()) {
    const isLast = loop.now() >= until;
    const { ok, failure } = await runProbe(probe, new AbortController().signal);
    if (ok || failure === 'unknown') return;
    if (isLast && stands()) {
      supervisor.refuseHandover(name);
      return;
    }
    await delay(RETRY_MS, undefined, { ref: false });
  }
}
