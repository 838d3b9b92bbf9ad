/** A reading is heard up to this long after it was made, so two of them can arrive in either order. */
const DELAY_MS = 2000;
const FIRST_START_MS = 5 * 60_000;
const USUAL_START_MS = 30_000;
const START_SLACK_MS = 10_000;

const isSilence = (failure) => failure === 'refused' || failure === 'timeout';

/** What the daemon has been shown of each target: its probe's readings, its starts, and changes around it. */
export class Sight {
  #world;
  #facts;
  #views = new Map();

  constructor(world, facts) {
    this.#world = world;
    this.#facts = facts;
    world.on('read', (reading) => this.#read(reading));
    world.on('told', (step) => this.#take(step));
    world.on('ordered', ({ target, effect }) => {
      for (const { name } of [{ name: target }, ...(effect.order?.members ?? [])]) this.of(name).away = true;
    });
    let afresh = false;
    world.on('died', ({ power }) => (afresh ||= power || world.daemon.loop?.life !== 'running'));
    world.on('told', ({ event }) => {
      if (event.kind !== 'daemon-started' || !(afresh || event.damage)) return;
      for (const name of world.settings.targets.keys()) this.of(name).changedAt = world.clock.now;
      this.afreshAt = world.clock.now;
      facts.whenStored(() => (afresh = false));
    });
  }

  /** When a daemon last started after an orderly stop or a reboot. */
  afreshAt = 0;

  of(name) {
    if (!this.#views.has(name)) {
      const never = -Infinity;
      // Readings are those of the present instance, oldest first.
      this.#views.set(name, { readings: [], startedAt: 0, passedAt: never, changedAt: never, longestMs: null });
    }
    return this.#views.get(name);
  }

  /** The last reading, and those that it may have overtaken. */
  latest(name) {
    const { readings } = this.of(name);
    return readings.filter(({ at }) => at >= readings.at(-1).at - DELAY_MS).map(({ failure }) => failure);
  }

  /** Every late reading has this failure. */
  shows(name, failure) {
    const latest = this.latest(name);
    return latest.length > 0 && latest.every((each) => each === failure);
  }

  /** Dead, frozen or hung. A reading with no verdict leaves the one before it standing. */
  mayBeDown(name) {
    const { readings, dead } = this.of(name);
    const verdict = readings.findLast(({ failure }) => failure !== 'unknown');
    return dead || !this.#world.machine.of(name).alive || [verdict?.failure, ...this.latest(name)].some(isSilence);
  }

  /** It has not passed its probe since it started, and the most that it could be allowed for that is not over. */
  mayBeStarting(name) {
    const { startedAt, passedAt, longestMs } = this.of(name);
    const learnt = longestMs === null || this.#facts.damaged ? FIRST_START_MS : USUAL_START_MS;
    const allowedMs = this.#world.settings.targets.get(name)?.probe?.startupMs ?? Math.max(learnt, 3 * longestMs);
    return passedAt <= startedAt && this.#world.clock.now < startedAt + allowedMs + START_SLACK_MS;
  }

  /** Whether anything that rule 2 calls a known change can have come since then. */
  changedSince(name, at) {
    const dependencies = this.#world.daemon.loop.targets.get(name)?.dependsOn ?? [];
    return (
      this.of(name).changedAt >= at || dependencies.some((other) => this.of(other).away || this.of(other).backAt >= at)
    );
  }

  #read({ target, failure, at }) {
    const view = this.of(target);
    const { now } = this.#world.clock;
    if (at < view.startedAt) return;
    view.readings = [...view.readings.slice(-7), { failure, at }];
    if (failure !== null) view.away = true;
    if (failure !== null) return;
    if (view.passedAt <= view.startedAt) view.longestMs = Math.max(view.longestMs, now - view.startedAt);
    if (view.away) view.backAt = now;
    Object.assign(view, { passedAt: now, away: false });
  }

  #take({ event, command }) {
    const { now } = this.#world.clock;
    const { kind, target } = event;
    if (kind === 'change-seen') this.of(target).changedAt = now;
    if (kind === 'exited') Object.assign(this.of(target), { away: true, dead: true });
    if (kind === 'observed') this.of(target).dead = event.observation.state === 'dead';
    if (kind === 'announced' || command?.target) this.of(command?.target ?? event.announcement.target).away = true;
    if (kind === 'operation-ended' && event.result.running !== null) this.of(target).dead = !event.result.running;
    if (kind === 'operation-ended') Object.assign(this.of(target), { readings: [], startedAt: now });
    if (kind === 'daemon-started')
      for (const view of this.#views.values()) Object.assign(view, { readings: [], startedAt: now });
  }
}
