import type { ContainerInspectInfo } from 'dockerode';
import type { Observation } from '../../contracts/actuator.js';
import { instanceOf, type Ending } from './runs.js';
import { nameOf } from './selectors.js';

const DEFAULT_CHECK_NS = 30e9;
const DEFAULT_RETRIES = 3;

export function identityOf(info: ContainerInspectInfo): Pick<Observation, 'resource' | 'instance' | 'ownRestarts'> {
  return { resource: nameOf(info), instance: instanceOf(info), ownRestarts: info.RestartCount };
}

/** What a running container's own health check says. */
export function healthOf(
  info: ContainerInspectInfo,
): Pick<Observation, 'health' | 'startupMs' | 'timedOutAfterMs' | 'detail'> {
  const { Health } = info.State;
  if (!Health || !['starting', 'healthy', 'unhealthy'].includes(Health.Status)) return {};
  const check = info.Config.Healthcheck;
  const intervalNs = orDefault(check?.Interval, DEFAULT_CHECK_NS);
  const timeoutNs = orDefault(check?.Timeout, DEFAULT_CHECK_NS);
  const startupMs = Math.ceil(((check?.StartPeriod ?? 0) + intervalNs * retriesOf(info) + timeoutNs) / 1e6);
  if (Health.Status === 'healthy') return { health: 'healthy', startupMs };
  if (Health.Status === 'starting' || isMarkedByPause(info)) return { health: 'starting', startupMs };
  const last = (Health.Log as typeof Health.Log | null)?.at(-1);
  const output = last?.Output.trim() ?? '';
  const silent = last ? ` with exit code ${last.ExitCode}` : '';
  const detail = `its health check failed${output ? `: ${output}` : silent}`;
  // The engine gives -1 for a check that it had to end, or could not start.
  const timedOut = last?.ExitCode === -1 && /exceeded timeout|timed out/.test(output);
  return { health: 'unhealthy', startupMs, detail, ...(timedOut && { timedOutAfterMs: timeoutNs / 1e6 }) };
}

/**
 * A pause marks a container unhealthy though no check failed, and that lasts until a check passes. Should the checks
 * fail instead, no event says so, since the mark does not change.
 */
export function isMarkedByPause(info: ContainerInspectInfo): boolean {
  return info.State.Health?.Status === 'unhealthy' && info.State.Health.FailingStreak < retriesOf(info);
}

export function describeEnding({ State }: ContainerInspectInfo, { oom, exitCode }: Ending): string {
  if (State.Error) return `could not be started: ${State.Error}`;
  return oom ? `ran out of memory (OOM) and exited with code ${exitCode}` : `exited with code ${exitCode}`;
}

function retriesOf(info: ContainerInspectInfo): number {
  return orDefault(info.Config.Healthcheck?.Retries, DEFAULT_RETRIES);
}

/** To the engine, zero means the default. */
function orDefault(value: number | undefined, fallback: number): number {
  return value === undefined || value <= 0 ? fallback : value;
}
