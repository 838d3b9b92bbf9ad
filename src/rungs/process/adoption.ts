import type { Target } from '../../contracts/settings.js';
import type { Found } from '../../contracts/supervisor.js';
import type { Marker } from '../../sys/processes/marker.js';
import type { Deployments } from './deployments.js';
import { findChild } from './find-child.js';
import { disarm } from './keeper.js';
import { aspectsOf, launchOf } from './launch.js';
import type { ChildRecord } from './records.js';
import type { Child, Context, Slot } from './slot.js';

/** Finds children that an earlier daemon or a keeper started. */
export class Adoption {
  constructor(
    private readonly context: Context,
    private readonly deployments: Deployments,
  ) {}

  async all(targets: readonly Target[], slotOf: (name: string) => Slot): Promise<Map<string, Found>> {
    const { host, records } = this.context;
    const declared = new Map(targets.filter((target) => target.process).map((target) => [target.name, target]));
    const markers = host.table.select(({ marker }) => marker !== null).flatMap(({ marker }) => marker ?? []);
    const names = new Set([...declared.keys(), ...records.names(), ...markers.map(({ target }) => target)]);

    const seen = [];
    for (const name of names) {
      const slot = slotOf(name);
      const target = declared.get(name);
      const roles = new Set(markers.filter((marker) => marker.target === name).map(({ role }) => role));
      // Its keeper would bring back a target that nobody declares any more.
      if (!target && roles.delete('stop')) await disarm(host, name);
      const record = records.read(name);
      if (record && !target) slot.stop = record.stop;
      const child = slot.child || (!record && !roles.has('child')) ? null : await this.#find(slot, target, record);
      // What a dead child printed may be shown, so its secrets must be known.
      if (record && !child) await this.deployments.recall(name, record.generation);
      seen.push({ slot, roles, record, child });
    }

    // Nothing is awaited from here on, so no exit is reported before the caller knows of the child.
    const found = new Map<string, Found>();
    for (const { slot, roles, record, child } of seen) {
      const result = take(slot, child, record, roles);
      if (declared.has(slot.name) || result.kind === 'adopted') found.set(slot.name, result);
    }
    return found;
  }

  /** Adopts the live child of an empty slot, if it has one. */
  async one(slot: Slot, target: Target | undefined): Promise<void> {
    await slot.settled();
    slot.poll();
    if (slot.child) return;
    slot.suspect(null);
    const child = await this.#find(slot, target, this.context.records.read(slot.name));
    if (child) slot.adopt(child);
  }

  async #find(slot: Slot, target: Target | undefined, saved: ChildRecord | null): Promise<Child | null> {
    const { name } = slot;
    const sighting = await findChild(this.context.host, name, saved, async (generation) =>
      [(await this.deployments.recall(name, generation))?.argv, target?.process?.argv].filter((argv) => !!argv),
    );
    if (!sighting) return null;
    const { pid, start, instance, record } = sighting;
    let { generation } = sighting;
    let launch = await this.deployments.recall(name, generation);
    if (!launch && target?.process) {
      const captured = await this.deployments.capture(name, launchOf(target), target.files);
      if (!record) ({ launch, generation } = captured);
    }
    const aspects = record?.aspects ?? (launch && aspectsOf(launch));
    // With no record, where its output began is unknown, and an earlier instance's lines must not pass for its own.
    return { pid, start, instance, generation, logOffset: record?.logOffset ?? slot.log.end(), aspects: () => aspects };
  }
}

function take(slot: Slot, child: Child | null, record: ChildRecord | null, roles: Set<Marker['role']>): Found {
  slot.leased ||= roles.has('pause') || roles.has('stop');
  if (child) {
    slot.adopt(child);
    slot.paused = roles.has('pause');
    if (record?.paused && record.instance === child.instance && !slot.paused) slot.tree().signal('SIGCONT');
  }
  const started = slot.started();
  if (started) return { kind: 'adopted', ...started };

  slot.generation = record?.generation ?? slot.generation;
  slot.suspect(record);
  // Under a stop lease the keeper may be starting the child at this moment, and it sweeps for itself.
  if (roles.has('stop')) return { kind: 'absent' };
  if (record || roles.has('child')) slot.sweep();
  void slot.save();
  return { kind: record ? 'died' : 'absent' };
}
