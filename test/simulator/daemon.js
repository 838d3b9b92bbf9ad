import { EventEmitter } from 'node:events';
import { DiagnosisIntake } from '../../dist/daemon/intake/intake.js';
import { Loop } from '../../dist/daemon/loop.js';
import { openStore } from '../../dist/store/store.js';
import { Redactor } from '../../dist/text/redactor.js';
import { Actuators } from './actuators.js';
import { Senses } from './senses.js';
import { SECRET } from './settings.js';

const TABLES = ['targets', 'incidents', 'ledger', 'outbox', 'seen'];
const nothing = () => undefined;
const log = { debug: nothing, info: nothing, warn: nothing, error: nothing };

/** One life of the daemon: the product's store, loop, engine and intake, with the simulated world at their edges. */
export class Daemon {
  dead = false;
  asleepUntil = -1;
  loop = null;
  #world;
  #effects = [];

  constructor(world) {
    this.#world = world;
    this.actuators = new Actuators(world, this);
    this.senses = new Senses(world, this);
  }

  after = (ms, work) => this.#world.clock.after(ms, work, this);

  get listening() {
    return !this.dead && this.loop?.life === 'running' && this.asleepUntil <= this.#world.clock.now;
  }

  async start() {
    const world = this.#world;
    const { machine, clock, settings } = world;
    const boot = `boot-${machine.boots}`;
    const store = await openStore({
      dir: world.disk.dir,
      tables: TABLES,
      log,
      onFailureChange: () => loop.dispatch({ kind: 'world-changed' }),
      machine: { bootId: () => boot, uptimeMs: () => clock.now - machine.bootedAt },
    }).catch((error) => (this.dead ? null : Promise.reject(error)));
    if (this.dead) return;
    const loop = new Loop(store, new EventEmitter(), (effect) => this.#run(effect));
    const dispatch = loop.dispatch.bind(loop);
    loop.dispatch = (event) => this.#step(dispatch, event);
    const redactor = new Redactor();
    redactor.add([SECRET]);
    const intake = new DiagnosisIntake({ name: 'main', loop, store, bus: { announce: nothing }, redactor, log });
    Object.assign(this, { store, loop, intake });

    const children = [...machine.services.values()].filter(({ ours, alive }) => ours && alive);
    for (const child of children) child.watcher = this;
    const found = new Map(children.map(({ name, running }) => [name, { kind: 'adopted', generation: running }]));
    const { damage } = store;
    // The cluster takes back a slot that its holder no longer renews.
    for (const name of world.slots) if (!store.tables.targets.get(name)?.slot) world.slots.delete(name);
    for (const [id, letter] of store.tables.outbox) this.#deliver(id, letter);
    const patterns = [...settings.patterns.keys()];
    const lastIncident = world.lastArchived;
    this.#configure({ kind: 'daemon-started', boot, found, damage, patterns, lastIncident });
    if (damage !== null) store.clearDamage();
  }

  reload = () => this.#configure({ kind: 'reloaded', actor: 'deployer' });

  #configure(event) {
    const { settings, machine, maintenance } = this.#world;
    const { loop } = this;
    loop.registry.configure(settings, loop.state.targets.values());
    const rules = { ...settings.skills.policy, storm: settings.storm, drills: settings.drills };
    Object.assign(loop, { rules, maintenance });
    const names = [...settings.targets.keys()];
    loop.dispatch({ ...event, declared: new Map(names.map((name) => [name, machine.of(name).declared])) });
    for (const name of names) this.senses.begin(name);
  }

  /** Leaves once no operation is under way, as on SIGTERM. */
  shutDown(life, left) {
    const { loop } = this;
    loop.life = life;
    loop.dispatch({ kind: 'world-changed' });
    const idle = () => [...loop.state.runtimes.values()].every(({ operation }) => !operation);
    void loop.until(idle).then(async () => {
      loop.close();
      this.closing = true;
      await loop.stored();
      await this.store.close();
      if (!this.dead) left();
    });
  }

  #step(dispatch, event) {
    const world = this.#world;
    if (this.dead || this.closing || world.killPoint('before an event')) return { refusal: 'shutting-down' };
    const effects = (this.#effects = []);
    const reply = dispatch(event);
    world.stepped({ event, reply, effects });
    world.killPoint('after an event');
    return reply;
  }

  #run(effect) {
    this.#effects.push(effect);
    const rest = this.#begin(effect);
    return rest && ((stored) => !this.dead && !this.#world.killPoint('before an effect') && rest(stored));
  }

  #begin(effect) {
    const world = this.#world;
    switch (effect.kind) {
      case 'operate':
        return (stored) => this.actuators.operate(effect, stored);
      case 'run-step':
        return (stored) => this.actuators.runStep(effect, stored);
      case 'cancel':
        return this.actuators.cancel(effect.operation);
      case 'look':
        return () => this.senses.look(effect);
      case 'observe':
        return () => this.senses.observe(effect.target);
      case 'claim':
        return () => this.#claim(effect.claim);
      case 'release':
        return () => world.slots.delete(effect.target);
      case 'page':
      case 'resolve':
        return this.#post(effect);
      case 'archive':
        if (!this.dead) world.lastArchived = Math.max(world.lastArchived, Number(effect.incident.id));
        return undefined;
      default:
        return undefined;
    }
  }

  #claim({ id, target, force }) {
    const world = this.#world;
    const full = world.slots.size > 0 && !world.slots.has(target);
    const fault = world.falters('messages') ? world.random.pick(['fleet-unreachable', 'group-cap']) : null;
    const refusal = force ? null : (fault ?? (full ? 'group-full' : null));
    if (refusal === null) world.slots.add(target);
    const tookMs = world.falters('messages') ? world.random.span(20_000) : 2;
    this.after(tookMs, () => this.loop.dispatch({ kind: 'claimed', target, id, answer: { refusal, detail: null } }));
  }

  /** A page is stored with the change that made it, and sent by whichever daemon finds it there. */
  #post({ incident, number, reasons, pages }) {
    const name = (each) => `${this.store.epoch}-${incident.id}-${each}`;
    const letter = { target: incident.target, incident: incident.id, reasons, resolves: pages?.map(name) };
    this.store.set('outbox', name(number), letter);
    return () => this.#deliver(name(number), letter);
  }

  #deliver(id, letter) {
    this.#world.emit('delivered', { id, ...letter });
    this.store.set('outbox', id, null);
  }

  hearOfExit(service, code) {
    const { name: target, instance } = service;
    this.after(0, () => {
      if (service.instance !== instance || service.watcher !== this) return;
      service.watcher = null;
      this.loop.dispatch({ kind: 'exited', target, code, signal: null });
      this.senses.readExit(service);
    });
  }

  observeAll(service) {
    if (!this.listening) return;
    for (const name of this.loop.targets.keys())
      if (this.#world.machine.of(name) === service) this.senses.observe(name);
  }

  lookAgain = (name) => this.senses.begin(name);
}
