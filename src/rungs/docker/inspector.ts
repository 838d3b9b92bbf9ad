import type { ContainerInspectInfo } from 'dockerode';
import type { Observation } from '../../contracts/actuator.js';
import { NoContainerError, type DockerEngine, type Limits } from './engine.js';
import { openEvents, readEvents, type ContainerEvent } from './events.js';
import { sharedNetwork, type SharedNetwork } from './network.js';
import {
  describeEnding,
  endingFrom,
  guessEnding,
  healthOf,
  identityOf,
  instanceOf,
  isMarkedByPause,
  isStopping,
  startedAtMs,
  type Ending,
} from './runs.js';
import type { ContainerSettings } from './settings.js';

const MAX_EVENTS_EACH = 16;
const MAX_CONTAINERS = 2000;
const REPLAY_MS = 2000;
const TELLING = new Set(['kill', 'die', 'stop', 'oom']);

export interface LookResult {
  /** Null for a container that has been removed. */
  readonly info: ContainerInspectInfo | null;
  readonly observation: Observation;
  /** Somebody has told it to stop, and it has not yet. */
  readonly stopping?: boolean;
  readonly network?: SharedNetwork | null;
  /** Its state may change with no event to say so. */
  readonly unsettled?: boolean;
}

/** What an inspection does not tell of a container. */
interface Past {
  events: ContainerEvent[];
  /** A run that we are ending: its kill and die are no person's, if they come before `untilMs`. */
  claim?: { readonly instance: string; readonly untilMs: number };
  /** A run that ended by our doing. */
  endedByUs?: string;
  /** A run for which the engine's own events have been asked already. */
  replayed?: string;
}

/** Turns inspections and events into observations. */
export class Inspector {
  readonly #pasts = new Map<string, Past>();
  readonly #known = new Map<string, { readonly selector: string; readonly info: ContainerInspectInfo }>();

  constructor(private readonly engine: DockerEngine) {}

  /** The container that a target had when it was last looked at. */
  known(target: string): ContainerInspectInfo | undefined {
    return this.#known.get(target)?.info;
  }

  forget(target: string): void {
    this.#known.delete(target);
  }

  note(event: ContainerEvent): void {
    if (!TELLING.has(event.action)) return;
    const { signal, exitCode } = event.attributes;
    const past = this.#pastOf(event.id);
    past.events = [...past.events, { ...event, attributes: { signal, exitCode } }].slice(-MAX_EVENTS_EACH);
  }

  /** Says that if this run ends in the next `forMs`, we ended it. */
  claim(info: ContainerInspectInfo, forMs: number): void {
    this.#pastOf(info.Id).claim = { instance: instanceOf(info), untilMs: performance.now() + forMs };
  }

  async look(target: string, container: ContainerSettings, signal: AbortSignal): Promise<LookResult> {
    const selector = JSON.stringify(container.selector);
    let info: ContainerInspectInfo;
    try {
      info = await this.engine.find(container, signal);
    } catch (error) {
      const known = this.#known.get(target);
      if (!(error instanceof NoContainerError) || known?.selector !== selector) throw error;
      return { info: null, observation: this.#removed(known.info) };
    }
    this.#known.set(target, { selector, info });
    const { Status, Paused, Running, Restarting } = info.State;
    if (Status === 'removing') return { info: null, observation: this.#removed(info), unsettled: true };
    if (Paused) return { info, observation: { ...identityOf(info), state: 'paused' } };
    if (Status === 'created' || startedAtMs(info) < 0) {
      return { info, observation: { ...identityOf(info), state: 'stopped', detail: 'created and never started' } };
    }
    const limits = { timeoutMs: container.timeoutMs, signal };
    const network = await sharedNetwork(this.engine, info, limits);
    const sighting = Running && !Restarting ? this.#running(info, network) : await this.#ended(info, limits);
    return { ...sighting, network };
  }

  #running(info: ContainerInspectInfo, network: SharedNetwork | null): LookResult {
    const running = { ...identityOf(info), state: 'running' } as const;
    if (!this.#claimed(info) && isStopping(info, this.#pastOf(info.Id).events, Date.now())) {
      return { info, observation: running, stopping: true, unsettled: true };
    }
    const cutOff = network?.lost && ({ health: 'unhealthy', detail: network.detail } as const);
    return { info, observation: { ...running, ...healthOf(info), ...cutOff }, unsettled: isMarkedByPause(info) };
  }

  async #ended(info: ContainerInspectInfo, limits: Limits): Promise<LookResult> {
    const past = this.#pastOf(info.Id);
    const claimed = this.#claimed(info);
    if (claimed) past.endedByUs = instanceOf(info);
    const ours = past.endedByUs === instanceOf(info);
    const { Restarting, Error: startError } = info.State;
    const ending = ours || Restarting ? guessEnding(info) : await this.#endingOf(info, limits);
    const seen = { ...identityOf(info), exitCode: ending.exitCode, detail: describeEnding(info, ending) };
    // A restart of ours that got no answer may be between its stop and its start.
    if (Restarting || (claimed && !startError)) {
      return { info, observation: { ...seen, state: 'restarting' }, unsettled: true };
    }
    return { info, observation: { ...seen, state: ours || !ending.asked ? 'dead' : 'stopped' } };
  }

  /** An inspection can be ahead of the event stream, and at start-up there has been none. */
  async #endingOf(info: ContainerInspectInfo, limits: Limits): Promise<Ending> {
    const past = this.#pastOf(info.Id);
    if (!endingFrom(info, past.events) && past.replayed !== instanceOf(info)) {
      const stretch = { id: info.Id, sinceMs: startedAtMs(info), untilMs: Date.now() + 1 };
      const stream = await openEvents(this.engine, limits, stretch).catch(() => null);
      if (stream) {
        // An engine whose clock is behind ours waits for the end of the stretch.
        const timer = setTimeout(() => stream.destroy(), REPLAY_MS);
        await readEvents(stream, (event) => this.note(event));
        clearTimeout(timer);
      }
      if (!limits.signal.aborted) past.replayed = instanceOf(info);
    }
    return endingFrom(info, past.events) ?? guessEnding(info);
  }

  /** Removing is a person's act, unless the container crashed and the engine cleared it away as it was told to. */
  #removed(last: ContainerInspectInfo): Observation {
    const ending = last.HostConfig.AutoRemove ? endingFrom(last, this.#pastOf(last.Id).events) : null;
    if (!ending || ending.asked) return { ...identityOf(last), state: 'stopped', detail: 'the container was removed' };
    const detail = `${describeEnding(last, ending)}, and removed itself`;
    return { ...identityOf(last), state: 'dead', exitCode: ending.exitCode, detail };
  }

  #claimed(info: ContainerInspectInfo): boolean {
    const { claim } = this.#pastOf(info.Id);
    return claim?.instance === instanceOf(info) && performance.now() < claim.untilMs;
  }

  /** The least recently used is dropped first. */
  #pastOf(id: string): Past {
    const past = this.#pasts.get(id) ?? { events: [] };
    this.#pasts.delete(id);
    this.#pasts.set(id, past);
    if (this.#pasts.size > MAX_CONTAINERS) this.#pasts.delete(this.#pasts.keys().next().value ?? id);
    return past;
  }
}
