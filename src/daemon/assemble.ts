import { ProcessActuator } from '../actuators/process/actuator.js';
import type { Supervisor } from '../actuators/process/port.js';
import { createSupervisor } from '../actuators/process/supervisor.js';
import { listen, type Api } from '../api/server.js';
import { createMemoryBus } from '../bus/memory.js';
import type { Bus } from '../bus/port.js';
import type { Log } from '../contracts/log.js';
import { secretsIn } from '../contracts/secrets.js';
import type { Settings, Target } from '../contracts/settings.js';
import type { IncidentDetail } from '../contracts/views.js';
import { openHistory } from '../store/history.js';
import type { History } from '../store/port.js';
import type { Redactor } from '../text/redactor.js';
import { CauseReader } from './cause-reader.js';
import { ChangeWatcher } from './change-watcher.js';
import { createControl, type Life } from './control.js';
import { Detectors } from './detectors.js';
import { Diagnostician } from './diagnostician.js';
import { effectRunner } from './effects.js';
import type { Host } from './features/feature.js';
import { createFeatures, type Features } from './features/index.js';
import { PastDrills } from './incidents.js';
import { DiagnosisIntake } from './intake.js';
import { Lookout } from './lookout.js';
import { Loop } from './loop.js';
import { News } from './news.js';
import { Observer } from './observer.js';
import { Operations } from './operations.js';
import { Plans } from './plans.js';
import { openDaemonStore, type DaemonStore } from './records.js';
import { Rungs } from './rungs.js';
import { Shelf } from './shelf.js';

export interface Parts {
  readonly log: Log;
  readonly redactor: Redactor;
  readonly store: DaemonStore;
  readonly history: History<IncidentDetail>;
  readonly api: Api;
  readonly bus: Bus;
  readonly supervisor: Supervisor;
  readonly loop: Loop;
  readonly operations: Operations;
  readonly rungs: Rungs;
  readonly lookout: Lookout;
  readonly detectors: Detectors;
  readonly diagnostician: Diagnostician;
  readonly observer: Observer;
  readonly changes: ChangeWatcher;
  readonly plans: Plans;
  readonly pastDrills: PastDrills;
  readonly news: News;
  readonly features: Features;
  /** Makes ids unique among daemons and lines of state. */
  readonly idPrefix: string;
  readonly intake: DiagnosisIntake;
}

async function createBus({ name, nats }: Settings, log: Log): Promise<Bus> {
  if (!nats) return createMemoryBus(name);
  const { createNatsBus } = await import('../bus/nats/bus.js');
  return createNatsBus({ name, settings: nats, log });
}

/** Joins the adapters to the engine. The lock and the port are taken first, so a refusal comes before anything starts. */
export async function assemble(settings: Settings, log: Log, redactor: Redactor, life: Life): Promise<Host> {
  const { name, stateDir } = settings;
  let onFailureChange = (): void => undefined;
  const store = await openDaemonStore(stateDir, log, {
    onFailureChange: () => onFailureChange(),
    onLockChange: life.onLockChange,
  });
  const api = await listen(settings.listen, log).catch(async (error: unknown) => {
    await store.close();
    throw error;
  });
  const history = openHistory<IncidentDetail>({ dir: stateDir, keep: settings.historyKeep, log });
  const bus = await createBus(settings, log);

  const news = new News();
  const loop = new Loop(
    store,
    news,
    effectRunner(() => host),
  );
  onFailureChange = () => {
    // Before the start-up event the stored state has not been squared with what runs, and must not be acted on.
    if (loop.started) loop.dispatch({ kind: 'world-changed' });
  };

  const onEnvironment = (env: Readonly<Record<string, string>>): void =>
    redactor.add(secretsIn(env, { declared: true }));
  const supervisor = createSupervisor({
    stateDir,
    log,
    onEnvironment,
    holdsLock: () => store.isLocked(),
    onExit: (target, exit) => operations.exited(target, exit),
  });
  const targets = (): ReadonlyMap<string, Target> => loop.targets;
  const process = new ProcessActuator({
    supervisor,
    targets,
    pinOf: (target) => loop.state.targets.get(target)?.generation.pin ?? null,
  });
  const rungs = new Rungs({ process, bus, log, targets, onEnvironment });
  const onLastOutput = (target: string, lines: readonly string[]): void => causes.exited(target, lines);
  const lookout = new Lookout({
    assess: (name, symptom) => {
      const target = loop.targets.get(name);
      // It is the controller's check that timed out, so our own probe's port and times say nothing about it.
      return diagnostician.assess(target && { ...target, probe: null }, symptom);
    },
    loop,
    rungs,
    redactor,
    log,
    onLastOutput,
  });
  const causes: CauseReader = new CauseReader({ loop, supervisor, lookout, redactor });
  const changes = new ChangeWatcher(loop, new Shelf(store, loop, 'file-stamps'));
  news.on('incident', () => changes.wake());
  news.on('closed', (incident) => changes.incidentClosed(incident));
  const diagnostician = new Diagnostician({
    loop,
    rungs,
    supervisor,
    redactor,
    requestRate: (target) => detectors.requestRate(target),
  });
  const detectors: Detectors = new Detectors({
    stateDir,
    loop,
    store,
    lookout,
    redactor,
    log,
    async classify(name) {
      const target = loop.targets.get(name);
      const symptom = { kind: 'failing-routes', detail: 'it fails on every route', tookMs: null } as const;
      const assessment = await diagnostician.assess(target, symptom);
      if (target && assessment.class === 'crash') await causes.failsEverywhere(target);
      return assessment;
    },
    keepsChildren: () => loop.life === 'detaching',
  });
  const observer = new Observer({ loop, bus, lookout, detectors, diagnostician, causes, redactor, log });
  const onEnded = (target: string): void => {
    observer.schedule.restart(target);
    void lookout.observe(target);
  };
  const idPrefix = `${name}-${store.epoch}`;
  const operations: Operations = new Operations({
    idPrefix,
    loop,
    rungs,
    process,
    supervisor,
    redactor,
    log,
    onEnded,
    onLastOutput,
  });
  const intake = new DiagnosisIntake({ name, loop, store, bus, redactor, log });
  const host: Host = {
    log,
    redactor,
    store,
    history,
    api,
    bus,
    supervisor,
    loop,
    operations,
    rungs,
    lookout,
    detectors,
    diagnostician,
    observer,
    changes,
    intake,
    news,
    idPrefix,
    plans: new Plans(() => host),
    pastDrills: new PastDrills(),
    get features() {
      return features;
    },
    get control() {
      return control;
    },
    settings: life.settings,
    redeclare: life.redeclare,
    shelf: (owner) => new Shelf(store, loop, owner),
  };
  const features = createFeatures(host);
  const control = createControl(host, life);
  return host;
}
