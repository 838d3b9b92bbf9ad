import { setMaxListeners } from 'node:events';
import type { Watcher } from '../../contracts/actuator.js';
import type { Log } from '../../contracts/log.js';
import type { Target } from '../../contracts/settings.js';
import { messageOf } from '../../text/errors.js';
import type { DockerEngine } from './engine.js';
import { followEvents, type ContainerEvent } from './events.js';
import { containerOf } from './guards.js';
import type { Inspector, LookResult } from './inspector.js';
import { follows } from './network.js';
import type { Replacer } from './replace.js';
import { nameOf, selects } from './selectors.js';

const POLL_MS = 1000;
/** An engine that hangs, or a link that is lost without a word, leaves the stream open and quiet. */
const RECHECK_MS = 30_000;

interface Slot {
  readonly name: string;
  target: Target;
  /** The last look found it. */
  found: boolean;
  looking: boolean;
  /** Something happened since the look that is under way began. */
  again: boolean;
  /** One of our operations ended since then, so it may have seen that half done. */
  spoilt: boolean;
  timer?: NodeJS.Timeout;
}

/** Reports on containers unasked. An event only says where to look: each report comes from an inspection. */
export class ContainerWatch {
  readonly #slots = new Map<string, Slot>();
  /** For each operation under way, the targets that it works on. */
  readonly #operations = new Set<readonly string[]>();
  #running: { watcher: Watcher; live: boolean; readonly ended: AbortController } | null = null;

  constructor(
    private readonly engine: DockerEngine,
    private readonly inspector: Inspector,
    private readonly replacer: Replacer,
    private readonly log: Log,
  ) {}

  /** Whether what is known of a target is kept fresh by events. */
  isFresh(target: string): boolean {
    const slot = this.#slots.get(target);
    return this.#running?.live === true && slot?.found === true && !slot.looking && !slot.again;
  }

  set(targets: readonly Target[], watcher: Watcher): void {
    const named = new Map(targets.map((target) => [target.name, target]));
    for (const slot of this.#slots.values()) if (!named.has(slot.name)) this.#drop(slot);
    for (const [name, target] of named) {
      const slot = this.#slots.get(name) ?? { name, found: false, looking: false, again: false };
      this.#slots.set(name, Object.assign(slot, { target, spoilt: true }));
    }
    if (named.size === 0) this.close();
    else if (this.#running) {
      this.#running.watcher = watcher;
      this.#refreshAll();
    } else this.#start(watcher);
  }

  close(): void {
    for (const slot of this.#slots.values()) this.#drop(slot);
    this.#running?.ended.abort();
    this.#running = null;
  }

  /** Says nothing of these targets' containers, or of those that share their network, until `work` has ended. */
  async hushed<T>(targets: readonly string[], work: () => Promise<T>): Promise<T> {
    this.#operations.add(targets);
    try {
      return await work();
    } finally {
      this.#operations.delete(targets);
      for (const slot of this.#slots.values()) {
        if (!slot.again && !targets.some((target) => this.#touches(target, slot))) continue;
        slot.spoilt = true;
        this.#refresh(slot);
      }
    }
  }

  /** The first look waits for the stream, or a change between the two would be missed. */
  #start(watcher: Watcher): void {
    const ended = new AbortController();
    setMaxListeners(0, ended.signal);
    const running = { watcher, ended, live: false };
    this.#running = running;
    const listener = {
      event: (event: ContainerEvent) => this.#onEvent(event),
      changed: (live: boolean) => {
        running.live = live;
        this.#refreshAll();
      },
      timeoutMs: () => Math.min(...[...this.#slots.values()].map(({ target }) => containerOf(target).timeoutMs)),
    };
    void followEvents(this.engine, listener, this.log, ended.signal);
  }

  #drop(slot: Slot): void {
    clearTimeout(slot.timer);
    this.#slots.delete(slot.name);
    this.inspector.forget(slot.name);
  }

  #onEvent(event: ContainerEvent): void {
    const { inspector } = this;
    const { id, action, attributes } = event;
    const name = attributes.name ?? '';
    const concerned = [...this.#slots.values()].filter((slot) => {
      const known = inspector.known(slot.name);
      if (known && (known.Id === id || follows(known, id, name))) return true;
      return selects(containerOf(slot.target).selector, name, attributes);
    });
    if (concerned.length > 0) inspector.note(event);
    if (action !== 'oom') for (const slot of concerned) this.#refresh(slot);
  }

  #touches(target: string, slot: Slot): boolean {
    if (target === slot.name) return true;
    const [worked, own] = [this.inspector.known(target), this.inspector.known(slot.name)];
    if (!worked || !own) return false;
    return nameOf(worked) === nameOf(own) || follows(own, worked.Id, nameOf(worked));
  }

  #isHushed(slot: Slot): boolean {
    return [...this.#operations].some((targets) => targets.some((target) => this.#touches(target, slot)));
  }

  #refreshAll(): void {
    for (const slot of this.#slots.values()) this.#refresh(slot);
  }

  /** One look at a time for each target, so that reports keep their order. */
  #refresh(slot: Slot): void {
    const running = this.#running;
    clearTimeout(slot.timer);
    slot.again = true;
    if (!running || slot.looking || this.#isHushed(slot)) return;
    Object.assign(slot, { looking: true, again: false, spoilt: false });
    void this.replacer.look(slot.target, running.ended.signal).then(
      (sighting) => this.#report(slot, sighting),
      (error: unknown) => this.#report(slot, messageOf(error)),
    );
  }

  /** Text in place of a sighting says why there is none. */
  #report(slot: Slot, seen: LookResult | string): void {
    const running = this.#running;
    const failed = typeof seen === 'string';
    Object.assign(slot, { looking: false, found: !failed && seen.info !== null });
    if (!running || this.#slots.get(slot.name) !== slot) return;
    const trusted = !slot.spoilt && !this.#isHushed(slot);
    const polled = failed || seen.unsettled === true || !running.live;
    if (slot.again || !trusted) this.#refresh(slot);
    else slot.timer = setTimeout(() => this.#refresh(slot), polled ? POLL_MS : RECHECK_MS);
    if (!trusted) return;
    if (failed) running.watcher.unavailable(slot.name, seen);
    else running.watcher.observed(slot.name, seen.observation);
  }
}
