import { setTimeout as delay } from 'node:timers/promises';
import { SerialQueue } from '../../sys/serial-queue.js';
import { Refused, UserError } from '../../text/errors.js';
import { launchShim, ownTraits, reachShims, type Reached } from './shim-launch.js';
import { LINK_LOST, ShimLink, type Input, type Output } from './shim-link.js';
import { NO_ROOM, PROTOCOL_VERSION } from './shim/protocol.js';
import type { Calls, Instance, LogSettings, Notice, SpawnOrder, StopSettings, TreeReading } from './shim/protocol.js';

const RETRY_MS = 1000;
/** How often a call is made again when its shim dies on it. */
const TRIES = 3;

interface Hosted {
  info: Instance;
  link: ShimLink;
}

export interface ShimsOptions {
  readonly stateDir: string;
  readonly variable: string;
  logsOf(target: string): LogSettings;
  onNotice(notice: Notice): void;
  onLost(pid: number): void;
}

const failedFor = (reason: string, error: unknown): boolean => error instanceof Refused && error.reason === reason;

/**
 * The shims of one state folder. As a rule there is one. There are more while children of an earlier version or of a
 * daemon with other limits still run, and where one runs out of descriptors.
 */
export class Shims {
  readonly #links = new Set<ShimLink>();
  readonly #hosted = new Map<string, Hosted>();
  readonly #traits = ownTraits();
  readonly #changes = new SerialQueue();
  #recovered: Promise<void> = Promise.resolve();
  #closed = false;

  constructor(private readonly options: ShimsOptions) {}

  /** What the shims have of a target or of all, as last heard. Those that have exited stay until they are forgotten. */
  instances(target?: string): Instance[] {
    return [...this.#hosted.values()].flatMap(({ info }) => ((target ?? info.target) === info.target ? info : []));
  }

  get(instance: string): Instance | undefined {
    return this.#hosted.get(instance)?.info;
  }

  /** Learns of the shims and the children that other processes have started. */
  discover(): Promise<void> {
    return this.#changes.take(async () => {
      const known = (pid: number): boolean => [...this.#links].some((link) => link.pid === pid);
      for (const reached of await reachShims(this.options.stateDir, known)) this.#link(reached);
      await Promise.all([...this.#links].map((link) => this.#greet(link).catch(() => undefined)));
    });
  }

  /** Sees to it that every child's output is being read. */
  claim(): Promise<unknown> {
    return this.#onUsable('claim', null);
  }

  /** With a shim at hand, the order is sent before this returns. */
  async spawn(order: SpawnOrder): Promise<Instance> {
    const { output: info, link } = await this.#onUsable('spawn', order, () =>
      // It may have started the child before it died.
      this.end(order.target, order.instance, { signal: 'SIGKILL', graceMs: 0 }),
    );
    this.#hosted.set(info.instance, { info, link });
    return info;
  }

  async watch(info: Instance): Promise<void> {
    const { link } = await this.#onUsable('watch', { instance: info, logs: this.options.logsOf(info.target) });
    this.#hosted.set(info.instance, { info, link });
  }

  async end(target: string, instance: string | null, stop: StopSettings): Promise<void> {
    await this.#about(instance, 'end', { target, instance, stop });
  }

  async signal(target: string, instance: string, signal: NodeJS.Signals): Promise<void> {
    await this.#about(instance, 'signal', { target, instance, signal });
  }

  forget(instance: string): void {
    const forgotten = this.#hosted.get(instance)?.link.call('forget', { instance });
    this.#hosted.delete(instance);
    forgotten?.catch(() => undefined);
  }

  /** A shim that does not answer has no part in the result. */
  async tellAll<Call extends 'configure' | 'release' | 'measure'>(
    call: Call,
    input: Input<Call>,
  ): Promise<Output<Call>[]> {
    const answers = await Promise.allSettled([...this.#links].map((link) => link.call(call, input)));
    return answers.flatMap((answer) => (answer.status === 'fulfilled' ? [answer.value] : []));
  }

  async measure(instances: readonly string[] | null): Promise<[string, TreeReading][]> {
    return (await this.tellAll('measure', { instances })).flatMap((readings) => Object.entries(readings));
  }

  close(): void {
    this.#closed = true;
    for (const link of this.#links) link.close();
    this.#links.clear();
  }

  /** Calls the shim that has the instance, or any. */
  async #about<Call extends 'end' | 'signal'>(instance: string | null, call: Call, input: Input<Call>): Promise<void> {
    for (let tries = 1; ; tries++) {
      try {
        const link = this.#hosted.get(instance ?? '')?.link ?? this.#usable() ?? (await this.#launch());
        await link.call(call, input);
        return;
      } catch (error) {
        if (!failedFor(LINK_LOST, error) || tries === TRIES || this.#closed) throw error;
        await this.#recovered;
      }
    }
  }

  async #onUsable<Call extends keyof Calls>(
    call: Call,
    input: Input<Call>,
    beforeRetry?: () => Promise<void>,
  ): Promise<{ output: Output<Call>; link: ShimLink }> {
    for (let losses = 1; ;) {
      const link = this.#usable() ?? (await this.#launch());
      try {
        return { output: await link.call(call, input), link };
      } catch (error) {
        link.usable &&= !failedFor(NO_ROOM, error);
        if (failedFor(NO_ROOM, error)) continue;
        if (!failedFor(LINK_LOST, error) || losses++ === TRIES || this.#closed) throw error;
        await beforeRetry?.();
      }
    }
  }

  #usable(): ShimLink | undefined {
    for (const link of this.#links) if (link.usable) return link;
    return undefined;
  }

  #launch(): Promise<ShimLink> {
    return this.#changes.take(async () => {
      const usable = this.#usable();
      if (usable) return usable;
      if (this.#closed) throw new Error('the daemon is shutting down');
      const link = this.#link(await launchShim(this.options.stateDir, this.options.variable, this.#traits));
      await this.#greet(link).catch(() => undefined);
      if (!link.usable)
        throw new UserError('the shim ended as it started; reinstall remedyd with its optional dependencies');
      return link;
    });
  }

  #link({ pid, socket }: Reached): ShimLink {
    const link: ShimLink = new ShimLink(pid, socket, {
      onNotice: (notice) => {
        const hosted = notice.notice === 'changed' && this.#hosted.get(notice.instance.instance);
        if (hosted) hosted.info = notice.instance;
        this.options.onNotice(notice);
      },
      onIdle: () => this.#dropIfSpare(link),
      onLost: () => {
        this.#links.delete(link);
        if (!this.#hostsAny(link)) return;
        this.options.onLost(pid);
        this.#recovered = this.#recover(link);
      },
    });
    this.#links.add(link);
    if (this.#closed) link.close();
    return link;
  }

  async #greet(link: ShimLink): Promise<void> {
    const { version, traits, instances } = await link.withinLimit(link.call('list', null));
    if (version !== PROTOCOL_VERSION) {
      link.kill();
      return;
    }
    link.usable = traits === this.#traits;
    for (const info of instances) this.#hosted.set(info.instance, { info, link });
  }

  /** The children of a shim that died run on. Another takes their output, and watches for their exits. */
  async #recover(lost: ShimLink): Promise<void> {
    while (!this.#closed) {
      try {
        await this.claim();
        const orphans = [...this.#hosted.values()].filter(({ link }) => link === lost);
        for (const { info } of orphans) if (info.exit) this.#hosted.delete(info.instance);
        await Promise.all(orphans.flatMap(({ info }) => (info.exit ? [] : this.watch(info))));
        return;
      } catch {
        await delay(RETRY_MS, undefined, { ref: false });
      }
    }
  }

  #hostsAny(link: ShimLink): boolean {
    for (const hosted of this.#hosted.values()) if (hosted.link === link) return true;
    return false;
  }

  /** A shim that takes no new children ends once its last has gone, and we have let go of it. */
  #dropIfSpare(link: ShimLink): void {
    if (link.usable || this.#hostsAny(link)) return;
    this.#links.delete(link);
    link.close();
  }
}
