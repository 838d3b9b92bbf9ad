import { EventEmitter } from 'node:events';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { Clock } from './clock.js';
import { Daemon } from './daemon.js';
import { Disk } from './disk.js';
import { Machine } from './machine.js';
import { describeStep } from './trace.js';

/** All that is around the daemon. It tells the checks what it sees, as events. */
export class World extends EventEmitter {
  clock = new Clock();
  machine = new Machine(this);
  disk = new Disk(this);
  daemon = null;
  maintenance = true;
  /** The replicas that hold the one slot of their group. */
  slots = new Set();
  lastArchived = 0;
  /** How often each kind of thing goes wrong. `kills` is for each point at which the daemon can die. */
  odds = { messages: 0, actuators: 0, disk: 0, kills: 0 };
  /** The number of the one point at which it does die. */
  killAt = null;
  counts = { steps: 0, points: 0, kills: 0 };
  failure = null;
  /** It is the world, and not the daemon, that is at the files. */
  meddling = false;
  #log;

  constructor(random, configurations, log) {
    super().setMaxListeners(0);
    Object.assign(this, { random, configurations, settings: configurations[0] });
    this.#log = log;
  }

  falters = (kind) => this.odds[kind] > 0 && this.random.chance(this.odds[kind]);

  trace(text) {
    this.#log?.(`${(this.clock.now / 1000).toFixed(3).padStart(9)} ${text}`);
  }

  fail(rule, text) {
    this.failure ??= { rule, text, step: this.counts.steps, atMs: this.clock.now };
  }

  stepped(step) {
    if (this.daemon.dead) return void this.emit('unanswered', step.event);
    this.counts.steps += 1;
    if (this.#log) for (const line of describeStep(step)) this.trace(line);
    this.emit('step', step);
  }

  /** True if the daemon is dead, or dies here. */
  killPoint(where) {
    if (this.daemon.dead) return true;
    if (++this.counts.points === this.killAt || this.falters('kills')) this.kill(where);
    return this.daemon.dead;
  }

  /** `power` takes the machine down too, and `damage` spoils a state file before the next start. */
  kill(where, { power = false, damage = false } = {}) {
    if (this.daemon.dead) return;
    this.counts.kills += 1;
    this.daemon.dead = true;
    this.trace(`the daemon ends ${where}${power ? ', with the power' : ''}${damage ? ', and a file is damaged' : ''}`);
    this.emit('died', { power, damage });
    if (power) this.machine.powerOff();
    this.clock.after(this.killAt === null ? this.random.span(90_000) : 500, () => {
      this.meddling = true;
      this.disk.closeAll();
      if (power) this.disk.cutPower();
      if (damage) this.disk.damage();
      this.meddling = false;
      return this.start();
    });
  }

  async start() {
    this.daemon = new Daemon(this);
    await this.daemon.start();
  }

  async runFor(ms) {
    const end = this.clock.now + ms;
    for (let work; !this.failure && (work = this.clock.next(end));) {
      const pending = work();
      if (pending instanceof Promise) await pending;
      await nextTurn();
    }
  }
}
