import type { Log } from '../contracts/log.js';
import type { Target } from '../contracts/settings.js';
import { step, type Reply } from '../engine/engine.js';
import type { Effect, Event } from '../engine/events.js';
import { Pass, type Change, type World } from '../engine/pass.js';
import type { Look, StandingCounts, State, TargetRuntime } from '../engine/state.js';
import type { Redactor } from '../text/redactor.js';
import type { DaemonEvents } from './events.js';
import type { DaemonStore } from './tables.js';
import { TargetRegistry } from './target-registry.js';

const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Work that waits for the disk. `stored` is false if the changes that led to it could not be written. */
export type Deferred = (stored: boolean) => void;

/** Starts on an effect before the changes are written, and may give back the part that has to wait until they are. */
export type EffectRunner = (effect: Exclude<Effect, { kind: 'wake' }>) => Deferred | undefined;

/** What nearly every part of the daemon is made with. */
export interface CoreParts {
  readonly loop: Loop;
  readonly redactor: Redactor;
  readonly log: Log;
}

/** Feeds events to the engine, stores what changed, and only then lets the effects loose. */
export class Loop {
  readonly state: State;
  readonly registry = new TargetRegistry();
  life: World['life'] = 'running';
  started = false;
  rules: World['rules'] | null = null;
  /** Whether heavy work may start now. Whoever changes it dispatches `world-changed`. */
  maintenance = true;

  private readonly runtimes = new Map<string, TargetRuntime>();
  private readonly looks = new Map<string, Look>();
  private readonly standings = new Map<string, StandingCounts>();
  private readonly timers = new Map<string, { at: number; timer: NodeJS.Timeout }>();
  private readonly waiters = new Set<() => void>();
  private readonly touched = new Set<string>();
  private deferred: Deferred[] | null = null;
  private serial = 0;
  private closed = false;

  constructor(
    private readonly store: DaemonStore,
    private readonly events: DaemonEvents,
    private readonly run: EffectRunner,
  ) {
    const { targets, incidents, ledger } = store.tables;
    this.state = { targets, incidents, ledger, runtimes: this.runtimes, looks: this.looks, standings: this.standings };
  }

  get targets(): ReadonlyMap<string, Target> {
    return this.registry.targets;
  }

  now(): number {
    return this.store.now();
  }

  world(): World {
    const { targets, life, rules, maintenance } = this;
    if (!rules) throw new Error('the engine was asked before it was configured');
    return {
      rules,
      maintenance,
      now: this.now(),
      wallMs: Date.now(),
      serial: ++this.serial,
      targets,
      stateFailure: this.store.failure,
      life,
    };
  }

  /** Puts one of the engine's questions about a target. */
  ask<Subject, Answer>(question: (pass: Pass, subject: Subject) => Answer, subject: Subject): Answer {
    return question(new Pass(this.state, this.world()), subject);
  }

  dispatch(event: Event): Reply {
    if (this.closed) return { refusal: 'shutting-down' };
    if (event.kind === 'daemon-started') this.started = true;
    const { changes, effects, ...reply } = step(this.state, this.world(), event);
    for (const change of changes) this.apply(change);
    if (changes.some(({ table }) => table === 'targets' || table === 'incidents' || table === 'ledger'))
      this.afterSync();

    const respawns: Deferred[] = [];
    for (const effect of effects) {
      if (effect.kind === 'wake') {
        this.wake(effect.target, effect.at);
        continue;
      }
      const rest = this.run(effect);
      // With the lock gone another daemon may be starting the same child, which the sync finds out.
      if (rest && effect.kind === 'operate' && effect.respawn && this.store.isLocked()) respawns.push(rest);
      else if (rest) this.afterSync(rest);
    }
    // A write survives our own death, and the sync that would also outlast a power cut follows straight after.
    if (respawns.length > 0) this.store.write();
    for (const respawn of respawns) respawn(true);
    this.tell(changes);
    for (const waiter of this.waiters) waiter();
    return reply;
  }

  /** Everything from one turn of the event loop shares one write and one sync. */
  afterSync(work?: Deferred): void {
    if (!this.deferred) {
      const batch: Deferred[] = (this.deferred = []);
      setImmediate(() => {
        this.deferred = null;
        void this.store.sync().then((stored) => {
          for (const each of batch) each(stored);
        });
      });
    }
    if (work) this.deferred.push(work);
  }

  /** Resolves once all changes so far are on disk, or false if they cannot be. */
  stored(): Promise<boolean> {
    return new Promise((resolve) => this.afterSync(resolve));
  }

  /** Resolves as soon as `condition` holds after an event, or the loop closes. */
  until(condition: () => boolean): Promise<void> {
    return new Promise((resolve) => {
      const waiter = (): void => {
        if (!this.closed && !condition()) return;
        this.waiters.delete(waiter);
        resolve();
      };
      this.waiters.add(waiter);
      waiter();
    });
  }

  close(): void {
    this.closed = true;
    for (const { timer } of this.timers.values()) clearTimeout(timer);
    for (const waiter of this.waiters) waiter();
  }

  private tell(changes: readonly Change[]): void {
    const before = this.touched.size;
    for (const { table, key } of changes) if (table === 'targets' || table === 'runtimes') this.touched.add(key);
    if (before > 0 || this.touched.size === before) return;
    setImmediate(() => {
      const names = [...this.touched];
      this.touched.clear();
      if (!this.closed) for (const name of names) this.events.emit('target', name);
    });
  }

  private apply(change: Change): void {
    if (change.table === 'runtimes') put(this.runtimes, change.key, change.record);
    else if (change.table === 'looks') put(this.looks, change.key, change.record);
    else if (change.table === 'standings') put(this.standings, change.key, change.record);
    else this.store.set(change.table, change.key, change.record);
    if (change.table === 'targets' && !change.record) this.registry.release(change.key);
  }

  private wake(target: string, at: number | null): void {
    const armed = this.timers.get(target);
    if (armed?.at === at) return;
    clearTimeout(armed?.timer);
    this.timers.delete(target);
    if (at === null) return;
    const fire = (): void => {
      this.timers.delete(target);
      this.dispatch({ kind: 'woke', target });
    };
    this.timers.set(target, { at, timer: setTimeout(fire, Math.min(Math.ceil(at - this.now()), LONGEST_TIMER_MS)) });
  }
}

function put<Row>(table: Map<string, Row>, key: string, row: Row | null): void {
  if (row) table.set(key, row);
  else table.delete(key);
}
