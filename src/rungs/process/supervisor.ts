import { mkdirSync } from 'node:fs';
import type { Target } from '../../contracts/settings.js';
import type { Pin, Started, Supervisor, SupervisorOptions } from '../../contracts/supervisor.js';
import { PRIVATE_FOLDER, warnOnce } from '../../sys/private-files.js';
import { openHost } from '../../sys/processes/host.js';
import type { TableKind } from '../../sys/processes/table.js';
import { Adoption } from './adoption.js';
import { Deployments, type Release } from './deployments.js';
import { readDeclared } from './generation.js';
import { arm, disarm, type Plan } from './keeper.js';
import { aspectsOf, commandOf, launchOf, settingsOf } from './launch.js';
import { ChildRecords } from './records.js';
import { Slot, type Context } from './slot.js';
import { Standby } from './standby.js';
import { startUpkeep } from './upkeep.js';

/** From the end of a stop's grace until its SIGKILL has surely been sent. */
const AFTER_GRACE_MS = 500;

/** `table` forces one way of listing processes; left out, it is /proc where there is one. */
export function createSupervisor(options: SupervisorOptions, table?: TableKind): Supervisor {
  const warn = warnOnce(options.log);
  try {
    // The marker is made from the folder's real path, which it has only once it exists.
    mkdirSync(options.stateDir, { recursive: true, mode: PRIVATE_FOLDER });
  } catch (error) {
    warn('cannot create the state folder, so children run with no log and no record', '*', error);
  }
  const host = openHost(options.stateDir, table);
  // If one of our own children started this daemon, our probes and helpers would pass for part of its tree.
  Reflect.deleteProperty(process.env, host.variable);
  const context: Context = { options, host, warn, records: new ChildRecords(host, warn), standby: new Standby(host) };
  const deployments = new Deployments(options, warn);
  const adoption = new Adoption(context, deployments);
  const slots = new Map<string, Slot>();
  const stopUpkeep = startUpkeep(context, slots);

  function slotOf(name: string): Slot {
    const slot = slots.get(name) ?? new Slot(name, context);
    slots.set(name, slot);
    return slot;
  }

  function slotFor(target: Target): Slot {
    const { stop, logs } = settingsOf(target);
    return Object.assign(slotOf(target.name), { stop, logs });
  }

  function configure(targets: readonly Target[]): void {
    for (const target of targets.filter(({ process }) => process)) {
      const slot = slotFor(target);
      commandOf(launchOf(target));
      if (slot.child) void slot.save();
    }
  }

  async function endLease(slot: Slot): Promise<void> {
    await disarm(host, slot.name);
    await slot.settled();
    slot.leased = false;
    if (!slot.child) slot.suspect(context.records.read(slot.name));
  }

  /** Resumes before it disarms, so that dying in between leaves nothing frozen. */
  async function unshed(slot: Slot, target?: Target): Promise<Started | null> {
    if (slot.paused) {
      slot.tree().signal('SIGCONT');
      slot.paused = false;
      await slot.save();
    }
    await endLease(slot);
    await adoption.one(slot, target);
    return slot.started();
  }

  /** With no lease and no remains, this reaches spawn() without yielding. */
  async function replace(slot: Slot, release: Release, signal: AbortSignal): Promise<Started> {
    if (signal.aborted) throw new Error(`the start of ${slot.name} was cancelled`);
    if (slot.leased) await endLease(slot);
    const ending = slot.empty();
    if (ending) await ending;
    return slot.spawn(release, signal);
  }

  /** What a keeper needs in order to start the target as a restart would. */
  async function planStart(slot: Slot, target: Target, pin: Pin | null): Promise<Plan['start']> {
    const launch = await deployments.launchFor(target, pin);
    const generation = slot.generation ?? (await deployments.capture(target.name, launch, target.files)).generation;
    return { command: commandOf(launch), generation, aspects: aspectsOf(launch), stop: slot.stop };
  }

  return {
    adopt(targets) {
      configure(targets);
      return adoption.all(targets, slotOf);
    },
    configure,
    pid: (name) => slots.get(name)?.child?.pid ?? null,
    output(name) {
      const { child, log } = slots.get(name) ?? {};
      if (!child || !log) return null;
      const tail = (from: number, to: number): string[] =>
        to > child.logOffset ? log.tail(Math.max(from, child.logOffset), to) : [];
      return { end: log.end(), tail };
    },

    async start(target, { pin, install }, signal) {
      const slot = slotFor(target);
      if (signal.aborted) throw new Error(`the start of ${slot.name} was cancelled`);
      return (await unshed(slot, target)) ?? replace(slot, await deployments.forStart(target, pin, install), signal);
    },

    async restart(target, pin, signal) {
      const slot = slotFor(target);
      const { generation } = slot;
      if (generation === null) return replace(slot, await deployments.forStart(target, pin, false), signal);
      const launch = deployments.launchFor(target, pin);
      return replace(slot, { launch: launch instanceof Promise ? await launch : launch, generation }, signal);
    },

    async stop(name) {
      const slot = slotOf(name);
      if (slot.leased || !slot.child) await endLease(slot);
      await slot.empty();
      await slot.save();
    },

    redeploy: async (target, pin, signal) =>
      replace(slotFor(target), await deployments.forRedeploy(target, pin, signal), signal),
    rollback: async (target, generation, signal) =>
      replace(slotFor(target), await deployments.forRollback(target, generation, signal), signal),

    async shed(target, { mode, forMs, pin }) {
      const slot = slotFor(target);
      const start = mode === 'stop' ? await planStart(slot, target, pin) : null;
      const leader = slot.child && { pid: slot.child.pid, start: slot.child.start };
      const ms = start ? Math.max(forMs, slot.stop.graceMs + AFTER_GRACE_MS) : forMs;
      const keeper = await arm(host, { target: slot.name, leader, start }, ms);
      slot.leased = true;
      await disarm(host, slot.name, keeper);
      // The keeper of the lease that this renews may have fired already.
      await adoption.one(slot, target);
      if (start) await slot.empty();
      slot.paused = !start && slot.child !== null;
      await slot.save();
      if (slot.paused) slot.tree().freeze();
    },
    unshed: (name) => unshed(slotOf(name)),

    declared: async (target) => (await readDeclared(target)).id,
    compare: (target, pin) => deployments.compare(target, pin, slots.get(target.name)?.child?.aspects() ?? null),
    prune: (name, keep) => deployments.prune(name, [...keep, slots.get(name)?.generation ?? '']),

    killAll() {
      const occupied = [...slots.values()].filter(({ child }) => child);
      for (const slot of occupied) slot.tree().signal('SIGKILL');
      return occupied.map(({ name }) => name);
    },

    async close() {
      for (const slot of slots.values()) slot.close();
      await stopUpkeep();
      await context.records.flush();
    },
  };
}
