import { readdir, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { requireStored } from '../../api/route.js';
import type { IncidentSummary } from '../../contracts/messages.js';
import type { SharedTargetSettings } from '../../contracts/settings.js';
import { OWN_SOURCES } from '../../contracts/words.js';
import type { RecordTable } from '../../daemon/record-table.js';
import { lastAddedAt, poolOf, poolsFolder } from '../../payload/pool.js';
import type { RouteSchema } from '../../payload/rules.js';
import { Refused } from '../../text/errors.js';
import type { Context } from './context.js';
import { foldersOf } from './files.js';
import { namedRoute, routeOfKey } from './route-names.js';
import type { DatasetView, ManualRepairView } from './views.js';

const NOTED_INCIDENTS_MAX = 100;
const MANUAL_REPAIRS_MAX = 10;
/** A dataset this young may be in use by work that has not recorded it yet. */
const UNUSED_FOR_MS = 60_000;
const ROUTE_KEY = /^[A-Z]+ \//;

export interface EvidenceRecord {
  readonly dataset: DatasetView | null;
  readonly manualRepairs: readonly ManualRepairView[];
}

/** What is known of each incident apart from its proposals: its route, its dataset, and repairs made by hand. */
export class IncidentEvidence {
  private readonly table: RecordTable<EvidenceRecord>;

  constructor(private readonly context: Context) {
    this.table = context.host.table('transforms');
  }

  notes(incident: string): EvidenceRecord {
    return this.table.get(incident) ?? { dataset: null, manualRepairs: [] };
  }

  routes(target: string): readonly RouteSchema[] {
    return this.context.host.settings().transforms.targets.get(target)?.routes ?? [];
  }

  /** An incident about one route gets no other's samples. For one about the whole target, a person may name the route. */
  routeOf({ id, target, key = '' }: IncidentSummary, name?: string): RouteSchema {
    const routes = this.routes(target);
    if (routes.length === 0 || !ROUTE_KEY.test(key))
      return namedRoute(target, routes, name ?? this.notes(id).dataset?.route);
    const own = routeOfKey(name === undefined ? routes : [namedRoute(target, routes, name)], key);
    if (own) return own;
    if (name !== undefined) throw new Refused('unknown-route', `incident ${id} is about ${key}`);
    throw new Refused('no-schema', `${key} has no schema; declare one under targets.${target}.repair.schemas`);
  }

  /** Null if no sample fails. The usual case of that costs no process. */
  async collect(incident: IncidentSummary, declared: RouteSchema, freeze: boolean): Promise<DatasetView | null> {
    const { host, quick } = this.context;
    const { stateDir, targets } = host.settings();
    const { id, target } = incident;
    const earlier = this.notes(id).dataset?.id ?? null;
    const config: SharedTargetSettings | undefined = targets.get(target);
    const fromMs = Date.parse(incident.openedAt) - (config?.errors?.windowMs ?? 0);
    const untilMs = host.loop.state.incidents.has(id) ? Infinity : Date.parse(incident.updatedAt);
    // The route detector counts 5xx alone, so a client's junk that got a 400 is no cause of its incidents.
    const withRefused = incident.source !== OWN_SOURCES.routes;
    const lastAtMs = await lastAddedAt(
      poolOf(stateDir, target, declared),
      withRefused ? ['failing', 'refused'] : ['failing'],
    );
    if (earlier === null && lastAtMs < fromMs) return null;
    return quick.run('collect', { stateDir, target, declared, fromMs, untilMs, earlier, withRefused, freeze });
  }

  /** Adds the newest samples to the incident's dataset, which gives it a new id unless they are all known. */
  async freeze(incident: IncidentSummary, declared: RouteSchema): Promise<DatasetView> {
    const dataset = await this.collect(incident, declared, true);
    if (!dataset)
      throw new Refused(
        'no-failing-samples',
        `no sample of ${declared.route} from the time of this incident fails its schema`,
      );
    if (dataset.id !== this.notes(incident.id).dataset?.id) {
      this.note(incident.id, { dataset });
      await this.sweepDatasets();
    }
    return dataset;
  }

  async recordManualRepair(incident: string, repair: ManualRepairView): Promise<void> {
    const before = this.notes(incident).manualRepairs;
    if (before.length >= MANUAL_REPAIRS_MAX)
      throw new Refused('too-many-records', `an incident keeps ${MANUAL_REPAIRS_MAX} manual repairs`);
    this.note(incident, { manualRepairs: [...before, repair] });
    requireStored(await this.context.host.loop.stored());
  }

  /** Removes the samples of schemas that are no longer declared. */
  async sweepPools(): Promise<void> {
    const { stateDir, transforms } = this.context.host.settings();
    const wanted = [...transforms.targets].flatMap(([target, { routes }]) =>
      routes.map((route) => poolOf(stateDir, target, route)),
    );
    for (const path of await pathsIn(poolsFolder(stateDir)))
      if (!wanted.includes(path)) await rm(path, { recursive: true, force: true });
  }

  private note(incident: string, change: Partial<EvidenceRecord>): void {
    this.table.set(incident, { ...this.notes(incident), ...change });
    const others = this.table.entries().filter(([id]) => id !== incident);
    for (const [id] of others.slice(0, Math.max(0, others.length + 1 - NOTED_INCIDENTS_MAX))) this.table.set(id, null);
    this.context.host.events.emit('changed', 'repair', incident);
  }

  private async sweepDatasets(): Promise<void> {
    const { host, proposals } = this.context;
    const folder = foldersOf(host.settings().stateDir).datasets;
    const holders = [...this.table.entries().map(([, notes]) => notes), ...proposals.all()];
    const wanted = new Set(holders.flatMap(({ dataset }) => (dataset ? [join(folder, `${dataset.id}.json`)] : [])));
    for (const path of await pathsIn(folder)) {
      const stats = wanted.has(path) ? null : await stat(path).catch(() => null);
      if (stats && Date.now() - stats.mtimeMs > UNUSED_FOR_MS) await rm(path, { force: true });
    }
  }
}

export async function pathsIn(folder: string): Promise<string[]> {
  return (await readdir(folder).catch(() => [])).map((name) => join(folder, name));
}
