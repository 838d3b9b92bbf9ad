import { PERSON } from '../people.js';

const FOR_EVER = Infinity;

/**
 * What people asked for, what the daemon was told and what it ordered. Each order is emitted as `ordered`. Its record
 * is read only for what it claims, such as who asked for it, and the checks hold each claim against the rest.
 */
export class Facts {
  /** How often each rule had something to judge, and each reason was given. */
  seen = {};
  /** By `stop api`, `hold api`, `announced api` or `pause`: until when that holds for sure, and until when it may. */
  #surely = new Map();
  #maybe = new Map();
  #changes = new Map();
  /** The pages that a person has, and that have not been resolved. */
  pages = new Map();
  /** Since when this daemon has been running and awake. */
  awakeSince = 0;
  /** State has been lost, so a person's word or a page may have gone with it. */
  damaged = false;
  #resolved = new Set();
  #world;

  constructor(world) {
    this.#world = world;
    world.on('step', (step) => this.#take(step));
    // A word that the daemon died on may have been written first, and have lifted any other.
    world.on('unanswered', ({ kind }) => (kind === 'commanded' || kind === 'announced') && this.#surely.clear());
    world.on('suspended', (until) => (this.awakeSince = until));
    world.on('delivered', ({ id, resolves, ...page }) => {
      for (const each of resolves ?? []) this.pages.delete(each) && this.#resolved.add(each);
      if (!resolves && !this.#resolved.has(id)) this.pages.set(id, page);
    });
    world.on('died', ({ power, damage }) => {
      this.awakeSince = Infinity;
      for (const [key, wish] of this.#surely) if (!wish.stored || damage) this.#surely.delete(key);
      // The daemon's clock stands still while the machine is off, so a hold may outlast its time.
      if (power || damage)
        for (const key of this.#changes.keys()) if (damage || this.#maybe.has(key)) this.#maybe.set(key, FOR_EVER);
    });
  }

  /** Fails the run unless `holds`. */
  expect(rule, holds, text) {
    this.seen[rule] = (this.seen[rule] ?? 0) + 1;
    if (!holds) this.#world.fail(rule, typeof text === 'function' ? text() : text);
  }

  /** Calls `then` once all that the daemon has heard so far is safe on its disk. */
  whenStored(then) {
    const { daemon } = this.#world;
    daemon.loop.afterSync((stored) => stored && !daemon.dead && then());
  }

  #keysOver(name, kinds) {
    const pattern = name.startsWith('worker-') ? ['hold worker-*'] : [];
    return kinds.flatMap((kind) => (kind === 'hold' ? ['pause', `hold ${name}`, ...pattern] : `${kind} ${name}`));
  }

  /** A person's word that certainly stands over the target. */
  surely(name, kinds = ['stop', 'hold', 'announced']) {
    return this.#keysOver(name, kinds).find((key) => this.#surely.get(key)?.until > this.#world.clock.now);
  }

  maybe(name) {
    return this.#keysOver(name, ['stop', 'hold', 'announced']).some(
      (key) => this.#maybe.get(key) > this.#world.clock.now,
    );
  }

  #wish(key, forMs) {
    const wish = { until: this.#world.clock.now + (forMs ?? FOR_EVER), stored: false };
    this.#surely.set(key, wish);
    this.#changes.set(key, wish);
    this.#maybe.set(key, FOR_EVER);
    this.whenStored(() => (wish.stored = true));
  }

  #lift(key) {
    const lifting = {};
    this.#surely.delete(key);
    if (!this.#changes.has(key)) return;
    this.#changes.set(key, lifting);
    this.whenStored(() => this.#changes.get(key) === lifting && this.#maybe.delete(key));
  }

  #hear({ verb, target, forMs, skill }, restarts = verb === 'restart' || skill === 'restart') {
    if (verb === 'stop') this.#lift(`announced ${target}`);
    if (verb === 'stop' || verb === 'hold') this.#wish(`${verb} ${target}`, forMs);
    else if (verb === 'pause') this.#wish('pause', forMs);
    else if (verb === 'resume') this.#lift('pause');
    else if (verb === 'release') this.#lift(`hold ${target}`);
    else if (verb === 'start' || restarts) for (const kind of ['stop', 'announced']) this.#lift(`${kind} ${target}`);
  }

  #take(step) {
    const world = this.#world;
    const { event, reply, effects } = step;
    const { incidents } = world.daemon.loop.state;
    if (event.kind === 'daemon-started') {
      this.awakeSince = world.clock.now;
      this.damaged ||= event.damage !== null;
      if (event.damage !== null) this.#surely.clear();
    } else if (event.kind === 'commanded' && !reply.refusal) {
      const { command } = event;
      step.command = { target: incidents.get(command.incident)?.target, ...command };
      // A fix may be a restart, which lifts a stop.
      if (command.verb === 'fix')
        for (const kind of ['stop', 'announced']) this.#surely.delete(`${kind} ${step.command.target}`);
      this.#hear(command);
    } else if (event.kind === 'announced' && !reply.refusal) {
      const { target, intent, ttlMs } = event.announcement;
      if (intent === 'running') this.#lift(`announced ${target}`);
      else this.#wish(`announced ${target}`, ttlMs ?? (intent === 'deploying' ? 15 * 60_000 : null));
    }
    world.emit('told', step);
    for (const effect of effects) {
      if (effect.kind === 'announce') this.seen[effect.incident.reason] = (this.seen[effect.incident.reason] ?? 0) + 1;
      // A step that is called off in the very pass that ordered it never begins.
      const runs = effect.kind === 'run-step' && !effects.some(({ operation }) => operation === effect.run);
      if (effect.kind === 'operate' || runs) world.emit('ordered', this.#orderOf(effect, step));
    }
    world.emit('decided', step);
  }

  #orderOf(effect, { event, effects }) {
    const { daemon, clock, machine } = this.#world;
    const { order, request } = effect;
    const target = effect.target ?? request.target;
    const id = order ? order.incident : request.incident.id;
    const attempts = !order || order.kind === 'act' || order.kind === 'rollback';
    const incident =
      daemon.loop.state.incidents.get(id) ?? effects.findLast((each) => each.incident?.id === id)?.incident;
    const attempt = attempts
      ? incident.attempts.find(({ number }) => number === (order?.attempt ?? effect.attempt))
      : null;
    return {
      effect,
      event,
      target,
      incident,
      attempt,
      at: clock.now,
      verb: order ? (order.action ?? order.kind) : request.skill,
      config: daemon.loop.targets.get(target),
      service: machine.of(target),
      automatic: !!attempt && attempt.actor !== PERSON && attempt.actor !== 'deployer' && attempt.actor !== 'start-up',
      /** The first thing that its attempt does, where a plan has several. */
      opens:
        !!attempt && event.kind !== 'daemon-started'
          ? (attempt.steps?.length ?? 0) === (order ? 0 : 1)
          : !!attempt && !attempt.steps,
    };
  }
}
