import { constants } from 'node:os';
import type { ContainerInspectInfo } from 'dockerode';
import type { ContainerEvent } from './events.js';

export const DEFAULT_STOP_SECONDS = 10;
/** Stands in for a negative stop time-out, which means for ever. */
const ENDLESS_STOP_SECONDS = 60;
/** `docker stop -t` may allow more time than the container asks for. */
const BEYOND_STOP_MS = 60_000;
const OOM_TO_EXIT_MS = 5000;
const { SIGINT, SIGQUIT, SIGKILL, SIGTERM } = constants.signals;
const LINUX_SIGRTMIN = 34;

/** How one run of a container ended. */
export interface Ending {
  /** Somebody asked for it. */
  readonly asked: boolean;
  readonly oom: boolean;
  readonly exitCode: number;
}

export function instanceOf(info: ContainerInspectInfo): string {
  return `${info.Id}@${info.State.StartedAt}`;
}

export function startedAtMs(info: ContainerInspectInfo): number {
  return Date.parse(info.State.StartedAt);
}

export function stopSecondsOf(info: ContainerInspectInfo): number {
  const seconds = (info.Config as { StopTimeout?: number | null }).StopTimeout ?? DEFAULT_STOP_SECONDS;
  return seconds < 0 ? ENDLESS_STOP_SECONDS : seconds;
}

/** How the latest run ended, if the container's `events` tell. */
export function endingFrom(info: ContainerInspectInfo, events: readonly ContainerEvent[]): Ending | null {
  const run = events.filter(({ atMs }) => atMs >= startedAtMs(info));
  const die = run.findLast(({ action }) => action === 'die');
  if (!die) return null;
  const exitCode = Number(die.attributes.exitCode ?? info.State.ExitCode);
  const before = (action: string, withinMs: number): ContainerEvent[] =>
    run.filter((event) => event.action === action && die.atMs - event.atMs <= withinMs);
  const kills = before('kill', stopSecondsOf(info) * 1000 + BEYOND_STOP_MS);
  return {
    asked:
      run.some(({ action }) => action === 'stop') ||
      kills.some((kill) => terminates(info, kill) || exitCode === 128 + Number(kill.attributes.signal)),
    oom: info.State.OOMKilled || before('oom', OOM_TO_EXIT_MS).length > 0,
    exitCode,
  };
}

/** With no events to go by, an exit code that `docker stop` leaves is taken for one. */
export function guessEnding({ State }: ContainerInspectInfo): Ending {
  const asked = !State.OOMKilled && !State.Error && [0, 128 + SIGTERM, 128 + SIGKILL].includes(State.ExitCode);
  return { asked, oom: State.OOMKilled, exitCode: State.ExitCode };
}

/** Whether a container that still runs has been told to end, and has time left to do so. */
export function isStopping(info: ContainerInspectInfo, events: readonly ContainerEvent[], nowMs: number): boolean {
  const sinceMs = Math.max(startedAtMs(info), nowMs - (stopSecondsOf(info) + 1) * 1000);
  return events.some((event) => event.action === 'kill' && event.atMs >= sinceMs && terminates(info, event));
}

/** Any signal sent through the engine is a `kill`, also a HUP that only asks for a reload. */
function terminates(info: ContainerInspectInfo, kill: ContainerEvent): boolean {
  if (kill.attributes.signal === undefined) return true;
  return [SIGINT, SIGQUIT, SIGKILL, SIGTERM, stopSignalOf(info)].includes(Number(kill.attributes.signal));
}

function stopSignalOf(info: ContainerInspectInfo): number {
  const name = ((info.Config as { StopSignal?: string }).StopSignal ?? 'TERM').toUpperCase().replace(/^SIG/, '');
  if (name.startsWith('RTMIN')) return LINUX_SIGRTMIN + Number(name.slice('RTMIN'.length));
  return (constants.signals as Record<string, number | undefined>)[`SIG${name}`] ?? Number(name);
}
