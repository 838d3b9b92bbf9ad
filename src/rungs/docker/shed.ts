import { fileURLToPath } from 'node:url';
import type { ContainerInspectInfo } from 'dockerode';
import { ActuatorError, type Done, type Member } from '../../contracts/actuator.js';
import type { Target } from '../../contracts/settings.js';
import type { Keepers } from '../../sys/undo-keepers.js';
import { isDenial, messageOf } from '../../text/errors.js';
import { DockerEngine } from './engine.js';
import { isKind } from './failures.js';
import { containerOf, refuseOwn } from './guards.js';
import { nameOf } from './selectors.js';
import type { DockerSettings } from './settings.js';
import { apply, isPausedBy, limitFor, restore, type Yielding } from './yielding.js';

const UNSHED = fileURLToPath(new URL('unshed-main.js', import.meta.url));
/** An undo makes up to this many calls. */
const UNDO_CALLS = 4;

/** All that an undo needs, so that it works whatever the configuration says by then. */
export interface ShedLease {
  readonly endpoint: DockerSettings['endpoint'];
  readonly timeoutMs: number;
  readonly yielding: Yielding;
}

/** Makes containers yield, each under a lease whose keeper is armed first. */
export class ContainerShedder {
  constructor(
    private readonly engine: DockerEngine,
    private readonly keepers: Keepers,
    private readonly targets: () => ReadonlyMap<string, Target>,
  ) {}

  async shed(members: readonly Member<Target>[], untilMs: number, signal: AbortSignal): Promise<Done> {
    let cause: unknown;
    const notes: string[] = [];
    const taken: string[] = [];
    for (const member of members) {
      const { name } = member.target;
      try {
        const info = await this.engine.find(containerOf(member.target), signal);
        const obstacle = this.#obstacleTo(info);
        if (obstacle === null) {
          await this.#take(member, info, untilMs, signal);
          taken.push(name);
        }
        const did = member.mode === 'limit' ? `held to ${String(member.cpus)} CPUs` : 'paused';
        notes.push(`${nameOf(info)} ${obstacle ?? did}`);
      } catch (error) {
        // One that will never yield is no reason to spare the others.
        if (!isKind(error, 'permanent')) throw taken.length > 0 ? partly(error, taken) : error;
        notes.push(messageOf(error));
        if (isDenial(error)) cause = error;
      }
    }
    if (taken.length === 0) throw new ActuatorError('permanent', `nothing could yield: ${notes.join('; ')}`, { cause });
    return { detail: notes.join('; ') };
  }

  /** Opens the socket only if an undo is owed, and then whether or not the gate is open. */
  async unshed(target: string, signal: AbortSignal): Promise<void> {
    if (!this.keepers.read(keyOf(target))) return;
    const lease = this.#leaseOf(target);
    if (!lease) throw new ActuatorError('permanent', `the lease of ${target} is unreadable, and is left to its keeper`);
    const { endpoint, timeoutMs, yielding } = lease;
    const { settings } = this.engine;
    const moved = JSON.stringify(endpoint) !== JSON.stringify(settings.endpoint);
    await restore(moved ? new DockerEngine({ ...settings, endpoint }) : this.engine, yielding, { timeoutMs, signal });
    await this.keepers.disarm(keyOf(target));
  }

  /** The leases on a container. Targets that share it may each have one. */
  leasesOn(info: ContainerInspectInfo): { readonly target: string; readonly yielding: Yielding }[] {
    return [...this.targets().keys()].flatMap((target) => {
      const yielding = this.#leaseOf(target)?.yielding;
      return yielding?.id === info.Id ? [{ target, yielding }] : [];
    });
  }

  #obstacleTo(info: ContainerInspectInfo): string | null {
    refuseOwn(info);
    if (!info.State.Running || info.State.Restarting) return 'is not running';
    const ours = this.leasesOn(info).some(({ yielding }) => isPausedBy(yielding, info));
    return info.State.Paused && !ours ? 'was paused by somebody else' : null;
  }

  async #take(member: Member<Target>, info: ContainerInspectInfo, untilMs: number, signal: AbortSignal): Promise<void> {
    const { target, mode, cpus } = member;
    const { timeoutMs } = containerOf(target);
    // A lease on an earlier container of this target would be lost when the keeper is replaced.
    if (this.#leaseOf(target.name)?.yielding.id !== info.Id) await this.unshed(target.name, signal);
    const own = this.#leaseOf(target.name)?.yielding;
    const earlier = own?.limit ?? this.leasesOn(info).find(({ yielding }) => yielding.limit)?.yielding.limit;
    let yielding: Yielding;
    if (mode === 'pause') yielding = { ...own, id: info.Id, paused: info.State.StartedAt };
    else if (mode === 'limit' && cpus !== null)
      yielding = { ...own, id: info.Id, limit: limitFor(info, cpus, earlier) };
    else throw new ActuatorError('permanent', `${target.name} is a container, which can only be paused or limited`);

    await this.#arm(target.name, { endpoint: this.engine.settings.endpoint, timeoutMs, yielding }, untilMs);
    try {
      await apply(this.engine, info, yielding, { timeoutMs, signal });
    } catch (error) {
      const untouched = !own && isKind(error, 'transient', 'permanent');
      if (untouched) await this.keepers.disarm(keyOf(target.name));
      throw error;
    }
  }

  async #arm(target: string, lease: ShedLease, untilMs: number): Promise<void> {
    try {
      await this.keepers.arm(keyOf(target), {
        afterMs: untilMs - Date.now(),
        argv: [process.execPath, UNSHED],
        cwd: '/',
        env: { NODE_OPTIONS: undefined },
        data: lease,
        input: JSON.stringify(lease),
        timeoutMs: (UNDO_CALLS + 1) * lease.timeoutMs,
      });
    } catch (error) {
      throw new ActuatorError('permanent', `${target} is not shed: ${messageOf(error)}`, { cause: error });
    }
  }

  #leaseOf(target: string): ShedLease | null {
    const data = this.keepers.read(keyOf(target))?.data as Partial<ShedLease> | null | undefined;
    return typeof data?.yielding?.id === 'string' ? (data as ShedLease) : null;
  }
}

function keyOf(target: string): string {
  return `docker:${target}`;
}

/** Once something has yielded, a failure can no longer say that it had no effect. */
function partly(error: unknown, taken: readonly string[]): ActuatorError {
  return new ActuatorError('uncertain', `${messageOf(error)} (after shedding ${taken.join(', ')})`, { cause: error });
}
