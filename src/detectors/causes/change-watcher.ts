import type { Target } from '../../contracts/settings.js';
import type { IncidentDetail } from '../../contracts/views.js';
import type { Loop } from '../../daemon/loop.js';
import type { RecordTable } from '../../daemon/record-table.js';
import type { Incident } from '../../engine/incident-state.js';
import type { OutsideCause } from '../../engine/state.js';
import { probedPort } from '../../sys/address.js';
import { fileStamp, listeningPorts } from './files-and-ports.js';

const POLL_MS = 500;

const isCrash = ({ class: cause, key }: Incident): boolean => cause === 'crash' && key === '';

/** Watches the files and ports of each target with an open crash, and tells the engine what may have mended it. */
export class ChangeWatcher {
  /** The stamp at the last poll: a file that is still being written is no change yet. */
  private readonly latest = new Map<string, string>();
  /** The port that was last seen in the way, by target. */
  private readonly blocked = new Map<string, number>();
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly loop: Loop,
    /** Stored, so that an edit made while no daemon ran is a change too. */
    private readonly stamps: RecordTable<{ readonly stamp: string }>,
  ) {}

  /** Polls for as long as any crash is not over. */
  wake(): void {
    this.timer ??= setTimeout(() => {
      void this.poll().then((again) => {
        this.timer = undefined;
        if (again) this.wake();
      });
    }, POLL_MS).unref();
  }

  incidentClosed({ target, class: cause, key = '' }: IncidentDetail): void {
    if (cause !== 'crash' || key !== '') return;
    if (this.stamps.get(target)) this.stamps.set(target, null);
    this.latest.delete(target);
    this.blocked.delete(target);
  }

  private troubled(): Target[] {
    return [...this.loop.state.incidents.values()]
      .filter((incident) => isCrash(incident) && incident.phase.kind !== 'watching')
      .flatMap(({ target }) => this.loop.targets.get(target) ?? []);
  }

  private async poll(): Promise<boolean> {
    let ports: Promise<Set<number>> | undefined;
    for (const target of this.troubled()) {
      if (target.process ?? target.files[0]) await this.compareFiles(target);
      const port = this.awaitedPort(target);
      if (port) this.comparePort(target, port, (await (ports ??= listeningPorts())).has(port.number));
    }
    return this.loop.life === 'running' && this.troubled().length > 0;
  }

  private async compareFiles(target: Target): Promise<void> {
    const { name } = target;
    const stamp = await fileStamp(target);
    const known = this.stamps.get(name)?.stamp;
    const steady = this.latest.get(name) === stamp;
    this.latest.set(name, stamp);
    if (this.loop.life !== 'running' || stamp === known || (known !== undefined && !steady)) return;
    this.stamps.set(name, { stamp });
    if (known !== undefined) this.tell(name, 'its files changed');
  }

  /** While it runs, or is being started, the listener on its own port may be itself. */
  private awaitedPort({ name, probe }: Target): OutsideCause['port'] {
    const { run, outsideCause } = this.loop.state.targets.get(name) ?? {};
    const number = probedPort(probe);
    const port = outsideCause?.port ?? (number === null ? null : { number, wanted: 'free' as const });
    const gone = run === 'down' && !this.loop.state.runtimes.get(name)?.operation;
    return port?.wanted === 'listening' || gone ? port : null;
  }

  private comparePort(target: Target, { number, wanted }: NonNullable<OutsideCause['port']>, listening: boolean): void {
    const { name } = target;
    if (this.awaitedPort(target)?.number !== number) return;
    if (listening !== (wanted === 'listening')) this.blocked.set(name, number);
    else if (this.blocked.get(name) === number) {
      this.blocked.delete(name);
      this.tell(name, wanted === 'free' ? `port ${number} is free` : `something listens on port ${number} again`);
    }
  }

  private tell(target: string, what: string): void {
    this.loop.dispatch({ kind: 'change-seen', target, what });
  }
}
