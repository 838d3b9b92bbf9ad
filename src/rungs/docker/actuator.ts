import type { ContainerInspectInfo } from 'dockerode';
import {
  ActuatorError,
  type ActionRequest,
  type Actuator,
  type Done,
  type UndoRequest,
  type Watcher,
} from '../../contracts/actuator.js';
import type { Container } from '../../contracts/container.js';
import type { Drift, Observation } from '../../contracts/observation.js';
import type { Target } from '../../contracts/settings.js';
import type { Action } from '../../contracts/words.js';
import type { RungContext } from '../../daemon/rungs.js';
import { rungOf } from '../../engine/ladder.js';
import { Keepers } from '../../sys/undo-keepers.js';
import { DockerEngine } from './engine.js';
import { closedGate, containerOf, passGate } from './guards.js';
import { Inspector } from './inspector.js';
import { tailOf } from './logs.js';
import { Redeployer } from './redeploy/index.js';
import { Replacer } from './replace.js';
import type { DockerSettings } from './settings.js';
import { ContainerShedder } from './shed.js';
import { measurable } from './statistics.js';
import { ContainerWatch } from './watch.js';

type Options = Omit<RungContext, 'bus'> & { readonly settings: DockerSettings; readonly stateDir: string };

/** Every way in passes the gate first, but for the undo of a shed that is still owed. */
export class DockerActuator implements Actuator<Target> {
  readonly #engine: DockerEngine;
  readonly #inspector: Inspector;
  readonly #shedder: ContainerShedder;
  readonly #redeployer: Redeployer;
  readonly #replacer: Replacer;
  readonly #watch: ContainerWatch;

  constructor(private readonly options: Options) {
    const { settings, stateDir, log, targets, onEnvironment } = options;
    const engine = (this.#engine = new DockerEngine(settings));
    const inspector = (this.#inspector = new Inspector(engine));
    const shedder = (this.#shedder = new ContainerShedder(engine, new Keepers(stateDir), targets));
    const redeployer = (this.#redeployer = new Redeployer({ engine, stateDir, log, onEnvironment }));
    this.#replacer = new Replacer(engine, inspector, shedder, redeployer, targets, log);
    this.#watch = new ContainerWatch(engine, inspector, this.#replacer, log);
  }

  capabilities(target: Target): readonly Action[] {
    return rungOf(target, 'docker')?.actions ?? [];
  }

  async observe(target: Target, signal: AbortSignal): Promise<Observation> {
    passGate(this.options.settings);
    return (await this.#replacer.look(target, signal)).observation;
  }

  async act(request: ActionRequest<Target>, signal: AbortSignal): Promise<Done> {
    const { action, target, members, untilMs, rejected } = request;
    passGate(this.options.settings, action);
    if (action === 'restart') return this.#watch.hushed([target.name], () => this.#replacer.restart(target, signal));
    if (action === 'redeploy') {
      return this.#watch.hushed([target.name], () => this.#replacer.redeploy(target, rejected, signal));
    }
    if (untilMs === null) throw new ActuatorError('permanent', 'a shed needs a deadline');
    if (members.length === 0) throw new ActuatorError('permanent', `${target.name} declares no container to shed`);
    const names = members.map((member) => member.target.name);
    return this.#watch.hushed(names, () => this.#shedder.shed(members, untilMs, signal));
  }

  async undo({ action, target }: UndoRequest<Target>, signal: AbortSignal): Promise<Done | undefined> {
    return this.#watch.hushed([target.name], async () => {
      if (action === 'redeploy') return this.#replacer.rollback(target, signal);
      await this.#shedder.unshed(target.name, signal);
      return undefined;
    });
  }

  async commit(target: Target): Promise<void> {
    passGate(this.options.settings, 'redeploy');
    await this.#redeployer.commit(target);
  }

  async compare(target: Target, rejected: string | null, signal: AbortSignal): Promise<Drift | null> {
    if (!this.options.settings.enabled) return null;
    const drift = await this.#redeployer.compare(target, rejected, signal);
    if (!drift?.differences.includes('cpus')) return drift;
    // A limit that a shed has set is ours, and no drift.
    const limited = this.#shedder.leasesOn(await this.#find(target, signal)).some(({ yielding }) => yielding.limit);
    return limited ? { ...drift, differences: drift.differences.filter((name) => name !== 'cpus') } : drift;
  }

  async logs(target: Target, signal: AbortSignal): Promise<readonly string[]> {
    passGate(this.options.settings);
    return tailOf(this.#engine, await this.#find(target, signal), { timeoutMs: containerOf(target).timeoutMs, signal });
  }

  container({ name, docker }: Target): Container | null {
    const info = docker && this.#inspector.known(name);
    return info?.State.Running ? measurable(this.#engine, info) : null;
  }

  watch(targets: readonly Target[], watcher: Watcher): void {
    const declared = targets.filter((target) => target.docker);
    const closed = closedGate(this.options.settings);
    if (closed === null) this.#watch.set(declared, watcher);
    else for (const { name } of declared) watcher.unavailable(name, closed);
  }

  close(): Promise<void> {
    this.#watch.close();
    return Promise.resolve();
  }

  /** Saves a call where events keep what is known fresh. */
  async #find(target: Target, signal: AbortSignal): Promise<ContainerInspectInfo> {
    const known = this.#watch.isFresh(target.name) ? this.#inspector.known(target.name) : undefined;
    return known ?? this.#engine.find(containerOf(target), signal);
  }
}
