import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { setTimeout as delay } from 'node:timers/promises';
import { BIN } from '../rigs/daemon.js';
import { frozen, shimsOf, signal } from '../rigs/processes.js';
import { until } from '../rigs/until.js';
import { pidOf, recordOf } from './targets.js';

/** How long a stage is waited for on a quiet machine. If a cap or an election keeps it off, the kill is at `running`. */
const STAGE_WAIT_MS = 900;

/** Starts daemons, and kills each at a stage of its life. */
export class Killer {
  stages = {};
  /** How many daemons were asked to shut down, whether or not the kill came first. */
  orderlyStops = 0;
  faults = [];
  /** How often a frozen child was seen to thaw with no daemon alive. */
  unattendedThaws = 0;
  /** How many shims were killed under a daemon, and with none. */
  shimKills = { attended: 0, alone: 0 };
  #startUpMs = 500;

  constructor(site, traffic, dice, shimDice) {
    Object.assign(this, { site, traffic, dice, shimDice });
  }

  async killOne() {
    const { site, dice } = this;
    // The same rolls for every kill, so that a seed gives the same plan whatever the timing.
    const [wanted, share, staysAway] = [dice.pick(Object.keys(this.#waits)), dice.fraction(), dice.below(4) === 0];
    const child = site.spawn(process.execPath, [BIN, 'run']);
    const exited = once(child, 'exit');
    const said = [];
    const listening = this.#listening(child, said);
    if (wanted !== 'starting') await until(() => listening() || child.exitCode !== null || child.signalCode !== null);
    // One time in four the shim dies too: at some moment of the daemon's life, or after it.
    const [shimFate, shimDelayMs] = [this.shimDice.below(8), this.shimDice.fraction() * 300];
    const shimKilled = shimFate === 0 && delay(shimDelayMs).then(() => this.#killShims(child));
    const reached = await this.#waits[wanted](child, share);
    child.kill('SIGKILL');

    const [code, cause] = await exited;
    await shimKilled;
    if (shimFate === 1) this.#killShims(child);
    if (wanted === 'shutting down') this.orderlyStops += 1;
    const left = wanted === 'shutting down' && code === 0;
    if (cause !== 'SIGKILL' && !left) this.faults.push(`a daemon ended by itself (${code ?? cause}): ${said.at(-1)}`);
    if (left) return this.killOne();
    const stage = reached === false ? 'running' : wanted;
    this.stages[stage] = (this.stages[stage] ?? 0) + 1;
    if (staysAway) await this.#awaitThaw();
  }

  #killShims({ exitCode, signalCode }) {
    for (const pid of shimsOf(this.site.stateDir)) {
      signal(pid, 'SIGKILL');
      this.shimKills[(exitCode ?? signalCode) === null ? 'attended' : 'alone'] += 1;
    }
  }

  #listening(child, said) {
    const began = performance.now();
    let listens = false;
    for (const stream of [child.stdout, child.stderr]) {
      createInterface(stream).on('line', (line) => {
        said.push(line);
        this.site.logs.push({ msg: line });
        if (listens || !line.includes('"url":')) return;
        listens = true;
        this.#startUpMs = performance.now() - began;
      });
    }
    return () => listens;
  }

  async #awaitThaw() {
    const pid = pidOf(this.site, 'batch');
    if (!pid || !frozen(pid)) return;
    await until(() => !frozen(pid)).then(
      () => (this.unattendedThaws += 1),
      () => this.faults.push(`batch (${pid}) was left frozen while the daemon was away`),
    );
  }

  async #sees(condition) {
    const deadline = performance.now() + Math.max(STAGE_WAIT_MS, this.#startUpMs);
    for (; performance.now() < deadline; await delay(4)) {
      if (condition()) return true;
    }
    return false;
  }

  #seesLine(kind, ...names) {
    const count = () => names.flatMap((name) => recordOf(this.site, name, kind)).length;
    const before = count();
    return this.#sees(() => count() > before);
  }

  /** The kill comes before the answer that the daemon is waiting for. */
  #hears(event, child) {
    let heard = false;
    const kill = () => (heard = child.kill('SIGKILL'));
    this.traffic.once(event, kill);
    return this.#sees(() => heard).finally(() => this.traffic.off(event, kill));
  }

  async #signals(child, name, share) {
    await delay(200);
    child.kill(name);
    await delay(share * (name === 'SIGHUP' ? this.#startUpMs / 2 : 15));
  }

  /** Each resolves when its stage has come, or false. `share` is a random fraction. */
  #waits = {
    // Nothing is written while the code loads, so most of these fall late, as the state is opened and children adopted.
    starting: (_, share) => delay(Math.sqrt(share) * this.#startUpMs),
    connecting: (_, share) => delay(share * 100),
    running: (_, share) => delay(share * STAGE_WAIT_MS),
    respawning: async (_, share) => {
      await delay(100);
      const pid = pidOf(this.site, 'flaky');
      if (!pid) return false;
      signal(pid, 'SIGKILL');
      return share < 0.5 ? delay(share * 200) : this.#seesLine('start', 'flaky');
    },
    restarting: () => this.#seesLine('stop', 'api', 'nagged', 'cron'),
    shedding: () => this.#sees(() => frozen(pidOf(this.site, 'batch'))),
    verifying: (child) => this.#hears('asked', child),
    paging: (child) => this.#hears('paged', child),
    reloading: (child, share) => this.#signals(child, 'SIGHUP', share),
    'shutting down': (child, share) => this.#signals(child, 'SIGTERM', share),
  };
}
