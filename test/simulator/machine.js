import { CONTAINERS, WORKERS } from './settings.js';

const CHILDREN = ['db', 'api', 'batch', 'indexer', 'web-1', 'web-2'];

/** What one target is really like. */
class Service {
  alive = false;
  frozen = false;
  instance = 0;
  launchedAt = 0;
  readyAt = 0;
  running = null;
  declared = 'g1';
  /** A generation whose name ends in `!` exits soon after it starts, and so does any while `looping`. */
  looping = false;
  /** A restart mends `hung`, a redeploy `drifted`, and a shed or a skill `starved`. Nothing mends the other two. */
  hung = false;
  drifted = false;
  starved = false;
  sick = false;
  loaded = false;
  /** It answers with errors. A restart mends `erring` alone, and only `cutOff` leaves its cause in the log. */
  erring = false;
  faulty = false;
  cutOff = false;
  /** Its port is held, so it exits as it starts, and says why. */
  blocked = false;
  /** Its probe cannot be carried out, or is turned away. */
  unprobeable = false;
  /** How much longer than a moment each start takes. */
  slowMs = 0;
  /** Each instance ends with code 0 after this long. */
  shiftMs = null;
  /** The undo of a shed, armed outside the daemon. */
  keeper = null;
  /** The daemon that would hear of its exit. */
  watcher = null;

  constructor(name, ours) {
    Object.assign(this, { name, ours, alive: !ours });
  }
}

/** The services, as no daemon can see them. */
export class Machine {
  boots = 1;
  bootedAt = 0;
  services = new Map([
    ...CHILDREN.map((name) => [name, new Service(name, true)]),
    ...[...new Set(Object.values(CONTAINERS)), ...WORKERS].map((name) => [name, new Service(name, false)]),
  ]);
  #world;

  constructor(world) {
    this.#world = world;
  }

  /** Targets in one container are one service. */
  of = (name) => this.services.get(CONTAINERS[name] ?? name);

  /** The class of what keeps the target from serving; null if it serves. */
  ailment(name) {
    const { starved, loaded } = this.of(name);
    return this.#crash(name) ? 'crash' : starved ? 'contention' : loaded ? 'external-load' : null;
  }

  #crash(name) {
    const { alive, frozen, hung, sick, erring, faulty, cutOff, readyAt } = this.of(name);
    if (!alive || this.#world.clock.now < readyAt) return 'refused';
    if (frozen || hung || sick) return 'timeout';
    const deprived = this.#world.settings.targets.get(name)?.dependsOn.some((other) => this.ailment(other));
    return erring || faulty || cutOff || deprived ? 'error' : null;
  }

  /** How a probe of it would fail now; null if it would pass. */
  probe(name) {
    if (this.of(name).unprobeable) return 'unknown';
    return this.#crash(name) ?? (this.ailment(name) && 'timeout');
  }

  suffers = (name, cause) => (cause === 'config-drift' ? this.of(name).drifted : this.ailment(name) !== null);

  launch(service, generation) {
    const { clock, random } = this.#world;
    const instance = service.instance + 1;
    Object.assign(service, { alive: true, frozen: false, hung: false, erring: false, instance, running: generation });
    Object.assign(service, { launchedAt: clock.now, readyAt: clock.now + service.slowMs + random.span(3000) });
    this.#world.emit('launched', service);
    const ends = (code) => () => service.instance === instance && this.exit(service, code);
    if (service.looping || service.blocked || generation?.endsWith('!')) clock.after(random.span(8000), ends(1));
    else if (service.shiftMs !== null) clock.after(service.shiftMs, ends(0));
  }

  exit(service, code) {
    if (!service.alive) return;
    Object.assign(service, { alive: false, frozen: false });
    this.#world.trace(`${service.name} exits with ${code}`);
    if (service.ours) service.watcher?.hearOfExit(service, code);
    else if (!this.#world.falters('messages')) this.#world.daemon.observeAll(service);
  }

  shed(service, mode, forMs) {
    this.disarm(service);
    service.keeper = this.#world.clock.after(forMs, () => {
      Object.assign(service, { frozen: false, keeper: null });
      if (mode === 'stop' && !service.alive) this.launch(service, service.running);
    });
    if (mode === 'stop') Object.assign(service, { alive: false, frozen: false, watcher: null });
    else service.frozen = service.alive;
  }

  disarm(service) {
    if (service.keeper) service.keeper.cancelled = true;
    service.keeper = null;
  }

  /** The generation that a deploy would install. */
  wanted = (service, pin) => (pin?.rejected === service.declared ? pin.generation : service.declared);

  compare(service, pin) {
    const outdated = service.alive && service.running !== this.wanted(service, pin);
    return { declared: service.declared, differences: service.drifted || outdated ? ['app.json'] : [] };
  }

  powerOff() {
    Object.assign(this, { boots: this.boots + 1, bootedAt: this.#world.clock.now });
    for (const service of this.services.values()) {
      this.disarm(service);
      if (service.ours) Object.assign(service, { alive: false, frozen: false, watcher: null });
    }
  }
}
