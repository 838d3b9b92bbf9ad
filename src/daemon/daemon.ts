import { newToken, readToken, removeWhereabouts, writeToken, writeWhereabouts } from '../api/whereabouts.js';
import type { Transport } from '../bus/port.js';
import { bootId } from '../clock/boot.js';
import type { Log } from '../contracts/log.js';
import type { Settings } from '../contracts/settings.js';
import { subjects } from '../contracts/subjects.js';
import type { ReloadView } from '../contracts/views.js';
import { redactCrashesWith } from '../os/crash-report.js';
import { withholdVariables } from '../os/environment.js';
import { messageOf, UserError } from '../text/errors.js';
import { Redactor } from '../text/redactor.js';
import { assemble } from './assemble.js';
import { applySettings, declaredGenerations, featuresOf, prepareSettings, watchTargets } from './configure.js';
import type { Host } from './features/feature.js';
import { createLog, type LogLevel } from './log.js';
import { mergeReload } from './reload.js';

/** Reads the configuration, at the start and on every reload. It throws a UserError if that is bad. */
export type Loader = () => Promise<{ settings: Settings; warnings: readonly string[] }>;

/** The life of one daemon: start, reloads and shutdown. */
export class Daemon {
  /** Resolves once the daemon has shut down, whoever asked it to. */
  readonly closed: Promise<void>;
  private markClosed!: (closing: Promise<void>) => void;
  private windingDown: Promise<void> | null = null;
  private reloading: Promise<unknown> = Promise.resolve();

  private constructor(
    private readonly parts: Host,
    private readonly load: Loader,
    /** As it was read, before any feature amended it. */
    private written: Settings,
    public settings = written,
  ) {
    this.closed = new Promise((resolve) => (this.markClosed = resolve));
  }

  static async start(load: Loader, logLevel: LogLevel): Promise<Daemon> {
    const { settings, warnings } = await load();
    const redactor = new Redactor();
    redactor.add(settings.secrets);
    redactCrashesWith(redactor);
    withholdVariables(settings.credentialVariables);
    const log = createLog(logLevel, redactor);
    let current = (): Settings => settings;
    const host = await assemble(settings, log, redactor, {
      settings: () => current(),
      reload: (actor) => daemon.reload(actor),
      redeclare: async (actor) => {
        await daemon.reload(actor, () => Promise.resolve({ settings: daemon.written, warnings: [] }));
      },
      shutdown: (keep) => daemon.shutdown(keep),
    });
    const daemon: Daemon = new Daemon(host, load, settings);
    current = () => daemon.settings;
    for (const warning of warnings) log.warn({}, warning);
    try {
      await daemon.begin();
    } catch (error) {
      await daemon.release();
      throw error;
    }
    return daemon;
  }

  get url(): string {
    return this.parts.api.url;
  }

  get log(): Log {
    return this.parts.log;
  }

  get bus(): Transport {
    return this.parts.bus;
  }

  /** Reloads run one after another. A bad configuration rejects, and the old one stays in force. */
  reload(actor: string, load = this.load): Promise<ReloadView> {
    const reload = this.reloading.then(() => this.reloadNow(actor, load));
    this.reloading = reload.catch((error: unknown) => {
      this.log.error({ actor }, `the reload was refused, and the old configuration stays: ${messageOf(error)}`);
    });
    return reload;
  }

  /** Resolves once the children are stopped, or with `keep` left in peace. `closed` follows. */
  shutdown(keep = this.settings.onShutdown === 'keep'): Promise<void> {
    if (this.windingDown) return this.windingDown;
    const { loop, log } = this.parts;
    loop.life = keep ? 'detaching' : 'stopping';
    log.info({}, `shutting down; children are ${loop.life === 'stopping' ? 'stopped' : 'kept for the next daemon'}`);
    this.parts.operations.windDown();
    this.parts.plans.windDown();
    loop.dispatch({ kind: 'world-changed' });
    this.windingDown = loop.until(() => [...loop.state.vitals.values()].every(({ operation }) => !operation));
    this.markClosed(this.windingDown.then(() => this.release()));
    return this.windingDown;
  }

  private async begin(): Promise<void> {
    const { loop, store, history, supervisor, api, bus, intake, control, log } = this.parts;
    const prepared = await prepareSettings(this.parts, this.settings);
    const { settings } = prepared;
    const token = this.publishWhereabouts();
    const declared = await declaredGenerations(this.parts, settings);
    const found = await supervisor.adopt([...settings.targets.values()]);
    prepared.commit();
    this.settings = settings;
    applySettings(this.parts, settings);
    for (const [target, child] of found) {
      if (child.kind === 'adopted') log.info({ target, childPid: child.pid }, `${target} adopted`);
    }
    const { damage } = store;
    loop.dispatch({
      kind: 'daemon-started',
      boot: bootId(),
      found,
      declared,
      damage,
      patterns: [...settings.patterns.keys()],
      lastIncident: history.highestId(),
    });
    if (damage !== null) store.clearDamage();
    watchTargets(this.parts, settings);
    await loop.stored();

    api.open(control, token);
    bus.serve(subjects.intent(settings.name), (body) => intake.announce(body, 'bus', 'the bus'));
    bus.consume(intake);
    log.info({ url: api.url, targets: settings.targets.size }, `remedyd ${settings.name} is listening on ${api.url}`);
  }

  /** A full disk must not keep the daemon from starting, though the CLI may then not find it. */
  private publishWhereabouts(): string {
    const { stateDir } = this.settings;
    const stored = readToken(stateDir);
    const token = stored ?? newToken();
    this.parts.redactor.add([token]);
    withholdVariables(Object.keys(process.env).filter((name) => process.env[name]?.includes(token)));
    try {
      if (stored === null) writeToken(stateDir, token);
      writeWhereabouts(stateDir, { pid: process.pid, url: this.url });
    } catch (error) {
      this.log.error({}, `the CLI may not be able to reach this daemon: ${messageOf(error)}`);
    }
    return token;
  }

  private async reloadNow(actor: string, load: Loader): Promise<ReloadView> {
    const { loop, log } = this.parts;
    const loaded = await load();
    this.parts.redactor.add(loaded.settings.secrets);
    const prepared = await prepareSettings(this.parts, { ...loaded.settings, stateDir: this.settings.stateDir });
    const { settings, view } = mergeReload(this.settings, { ...prepared.settings, stateDir: loaded.settings.stateDir });
    const declared = await declaredGenerations(this.parts, settings);
    if (loop.life !== 'running') throw new UserError('the daemon is shutting down');
    withholdVariables(settings.credentialVariables);
    prepared.commit();
    this.written = loaded.settings;
    this.settings = settings;
    applySettings(this.parts, settings);
    loop.dispatch({ kind: 'reloaded', declared, actor });
    watchTargets(this.parts, settings);

    const redeployed = [...declared.keys()].filter((name) => loop.state.targets.get(name)?.generation.outdated);
    const changed = [...new Set([...view.changed, ...redeployed])];
    const warnings = [...view.warnings, ...loaded.warnings];
    for (const warning of warnings) log.warn({}, warning);
    const { added, removed } = view;
    const counts = `${added.length} added, ${changed.length} changed, ${removed.length} removed`;
    log.info({ actor, added, changed, removed }, `reloaded the configuration: ${counts}`);
    await loop.stored();
    return { added, changed, removed, warnings };
  }

  private async release(): Promise<void> {
    const { loop, rungs, lookout, detectors, diagnostician, observer, bus, supervisor, store, api, log } = this.parts;
    loop.close();
    observer.close();
    lookout.close();
    diagnostician.close();
    await detectors.close();
    await loop.stored();
    await Promise.all(featuresOf(this.parts).flatMap((feature) => feature.close?.() ?? []));
    await Promise.all([rungs.close(), bus.close(), supervisor.close(), api.close()]);
    removeWhereabouts(this.settings.stateDir);
    await store.close();
    log.info({}, 'remedyd has shut down');
  }
}
