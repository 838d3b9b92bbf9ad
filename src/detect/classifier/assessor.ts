import { setTimeout as delay } from 'node:timers/promises';
import type { Target } from '../../contracts/settings.js';
import { pidExists } from '../../os/signals.js';
import type { Assessment, RequestRate } from '../port.js';
import { cgroupOf, readQuotas, throttlingBetween, type Quotas } from './cgroup.js';
import { progresses } from './thresholds.js';
import { Machine, readProcess, type MachineSample, type ProcessSample } from './machine.js';
import { ownersIn, type Owners } from './owners.js';
import { readText } from './proc.js';
import { NOT_SURVEYED, resourcesOf } from './resources.js';
import type { Signals, Symptom } from './signals.js';
import { clientsOf, probedPort, Sockets, type Connections } from './sockets.js';
import { classify, failsAtOnce } from './table.js';
import { activityBetween, readTree, type TreeSample } from './tree.js';

const WINDOW_MS = 400;
/** Allows for a daemon that is itself short of CPU, and so late with the next probe. */
const SERIES_SLACK_MS = 2000;

export interface Surroundings {
  /** The pid that leads a target's processes, if it is known. */
  pidsOf(name: string): number | null;
  targets(): ReadonlyMap<string, Target>;
  requestRate(name: string): RequestRate | null;
}

interface Look {
  readonly machine: MachineSample;
  readonly owners: Owners;
  readonly members: readonly ProcessSample[];
  readonly tree: TreeSample;
  readonly quotas: Quotas;
}

/** What one assessment leaves for the next, while the probes of one process fail in a row. */
interface Series {
  readonly pid: number;
  readonly tree: TreeSample;
  readonly fruitlessCpuMs: number;
  readonly expiry: NodeJS.Timeout;
}

/** Tells why a target is failing. It reads nothing and holds nothing while all is well. */
export class Assessor {
  readonly #machine: Machine;
  readonly #owners = new WeakMap<MachineSample, Promise<Owners>>();
  readonly #sockets = new Sockets();
  readonly #series = new Map<string, Series>();

  constructor(
    private readonly surroundings: Surroundings,
    private readonly proc = '/proc',
    private readonly cgroupMount = '/sys/fs/cgroup',
  ) {
    this.#machine = new Machine(proc);
  }

  /** Never rejects: what cannot be measured is judged by the symptom and the request rate alone. */
  async assess(target: Target, symptom: Symptom, signal: AbortSignal): Promise<Assessment> {
    const known = { symptom, timeoutMs: target.probe?.timeoutMs ?? null };
    let rate: RequestRate | null = null;
    try {
      rate = this.surroundings.requestRate(target.name);
      return classify({ ...known, rate, process: failsAtOnce(known) ? 'unseen' : await this.#measure(target, signal) });
    } catch {
      return classify({ ...known, rate, process: 'unseen' });
    }
  }

  async #measure(target: Target, signal: AbortSignal): Promise<Signals['process']> {
    const pid = this.surroundings.pidsOf(target.name);
    if (pid === null) return 'unseen';
    const series = this.#series.get(target.name);
    const previous = series?.pid === pid ? series : undefined;
    const port = probedPort(target.probe);

    const first = await this.#look(target.name, pid, port);
    if (typeof first === 'string') return first;
    await delay(WINDOW_MS, undefined, { signal });
    const last = await this.#look(target.name, pid, port);
    if (typeof last === 'string') return last;

    const now = activityBetween(first.tree, last.tree);
    const before = previous ? activityBetween(previous.tree, last.tree) : null;
    const whole = before ?? now;
    const stuck = (port !== null || whole.exchanged !== null) && !progresses(whole) && !progresses(now);
    const fruitlessCpuMs = stuck ? (previous?.fruitlessCpuMs ?? 0) + Math.min(whole.workMs, whole.spanMs) : 0;
    this.#remember(target, { pid, tree: last.tree, fruitlessCpuMs });

    const throttling = throttlingBetween(first.quotas, last.quotas);
    const { machine: to, members, owners } = last;
    const scene = { proc: this.proc, from: first.machine, to, victim: target.name, members, owners, throttling };
    const clients = port === null ? null : clientsOf(last.tree.connections, port);
    const waits = now.waitMs + whole.waitMs > 0 || now.majorFaults > 0 || now.blockedThreads > 0;
    const resources = waits ? await resourcesOf(scene) : NOT_SURVEYED;
    return { now, before, fruitlessCpuMs, clients, throttledShare: throttling.share, ...resources };
  }

  async #look(name: string, pid: number, port: number | null): Promise<Look | Extract<Signals['process'], string>> {
    const leader = readProcess(this.proc, pid);
    if (!leader) return readText(`${this.proc}/stat`) === '' || pidExists(pid) ? 'unseen' : 'gone';
    // A first thread that has ended shows as a zombie while the others work on.
    if (['Z', 'X'].includes(leader.state) && leader.threads <= 1) return 'gone';
    // A traced process stops at each system call, so only the window can tell whether it is held.
    if (leader.state === 'T') return 'stopped';

    const machine = await this.#machine.sample();
    const shared = this.#owners.get(machine) ?? ownersIn(machine, this.#leaders());
    this.#owners.set(machine, shared);
    const owners = await shared;
    const members = [...owners.keys()].flatMap((id) => (owners.get(id) === name && machine.processes.get(id)) || []);
    const connections = async (): Promise<Connections> =>
      port === null ? new Map() : this.#sockets.connections(`${this.proc}/${pid}`, port);
    const tree = await readTree(this.proc, members, connections);
    if (!tree) return 'unseen';
    return { machine, owners, members, tree, quotas: readQuotas(this.cgroupMount, cgroupOf(`${this.proc}/${pid}`)) };
  }

  #leaders(): Map<number, string> {
    const leaders = new Map<number, string>();
    for (const name of this.surroundings.targets().keys()) {
      const pid = this.surroundings.pidsOf(name);
      if (pid !== null) leaders.set(pid, name);
    }
    return leaders;
  }

  #remember({ name, probe }: Target, series: Omit<Series, 'expiry'>): void {
    if (!probe) return;
    clearTimeout(this.#series.get(name)?.expiry);
    const keepMs = probe.everyMs + probe.timeoutMs + SERIES_SLACK_MS;
    this.#series.set(name, { ...series, expiry: setTimeout(() => this.#series.delete(name), keepMs).unref() });
  }
}
