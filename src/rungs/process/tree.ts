import { setTimeout as delay } from 'node:timers/promises';
import type { ProcessSettings } from '../../contracts/settings.js';
import { KILL_WAIT_MS } from '../../contracts/supervisor.js';
import { awakeTimeout } from '../../sys/awake-timeout.js';
import type { Host } from '../../sys/processes/host.js';
import type { Marker } from '../../sys/processes/marker.js';
import type { Entry, Identity } from '../../sys/processes/table.js';
import { formatDuration } from '../../text/duration.js';

export type StopSettings = ProcessSettings['stop'];

const MAX_POLL_MS = 50;
const MAX_FREEZE_ROUNDS = 20;

/** The process that we started. Unless `watched` until now, its pid may since have led somebody else's session. */
export interface Leader extends Identity {
  readonly watched: boolean;
}

function send(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(pid, signal);
  } catch {
    // Either it has just ended or it is not ours to signal, and the next look tells which.
  }
}

/** The processes that carry a marker, and all those in a session (and so a group) that one of them leads or led. */
export class ProcessTree {
  /** By session id, the start time of its leader. The kernel reuses no pid while a session of that id has members. */
  readonly #sessions = new Map<number, number>();
  #wake: (() => void) | undefined;

  constructor(
    private readonly host: Host,
    private readonly target: string,
    private readonly leader: Leader | null,
    private readonly owns: (marker: Marker) => boolean = (marker) => marker.role === 'child',
  ) {
    if (leader?.watched) this.#sessions.set(leader.pid, leader.start);
  }

  members(): Entry[] {
    const seen = this.host.table.select(
      (entry) =>
        entry.marker?.target === this.target || this.#sessions.has(entry.session) || entry.pid === this.leader?.pid,
    );
    const before = this.#sessions.size;
    for (const entry of seen) this.#claimSession(entry);
    if (this.#sessions.size > before) return this.members();

    for (const [session, start] of this.#sessions) {
      const reused = seen.some((entry) => entry.pid === session && entry.start !== start);
      if (reused || !seen.some((entry) => entry.session === session)) this.#sessions.delete(session);
    }
    return seen.filter((entry) => entry.pid !== process.pid && (this.#marked(entry) || this.#inSession(entry)));
  }

  /** Signals each member once: by group where the whole group is ours, since that also catches a fork under way. */
  signal(signal: NodeJS.Signals, members = this.members()): void {
    const addresses = new Set(members.map((entry) => (this.#inSession(entry) ? -entry.group : entry.pid)));
    for (const address of addresses) if (Math.abs(address) > 1) send(address, signal);
  }

  /** Stops every member, and then those that were forked meanwhile. */
  freeze(): void {
    const frozen = new Set<number>();
    for (let round = 0; round < MAX_FREEZE_ROUNDS; round++) {
      const running = this.members().filter(({ pid }) => !frozen.has(pid));
      if (running.length === 0) return;
      this.signal('SIGSTOP', running);
      for (const { pid } of running) frozen.add(pid);
    }
  }

  /** Ends the tree. Gives null, having waited for nothing, if it is already empty. */
  end(stop: StopSettings): Promise<void> | null {
    const members = this.members();
    return members.length === 0 ? null : this.#end(members, stop);
  }

  /** Tells a wait under way that a member has just exited. */
  nudge(): void {
    this.#wake?.();
  }

  async #end(members: Entry[], { signal, graceMs }: StopSettings): Promise<void> {
    this.signal(signal, members);
    // A stopped process acts on no signal but SIGKILL until it is continued.
    this.signal('SIGCONT', members);
    if ((await this.#drain(graceMs, null)).length === 0) return;
    const left = await this.#drain(KILL_WAIT_MS, 'SIGKILL');
    if (left.length === 0) return;
    const pids = left.slice(0, 5).map(({ pid }) => pid);
    throw new Error(
      `cannot end ${this.target}: pid ${pids.join(', ')} is still there ${formatDuration(KILL_WAIT_MS)} after SIGKILL ` +
        '(it is stuck in the kernel, or belongs to another user)',
    );
  }

  /** Gives what is left after `ms`. Only a direct child's exit is an event, so the rest are polled for. */
  async #drain(ms: number, signal: NodeJS.Signals | null): Promise<Entry[]> {
    const timeout = awakeTimeout(ms);
    try {
      for (let pollMs = 1; ; pollMs = Math.min(pollMs * 2, MAX_POLL_MS)) {
        let left = this.members();
        if (left.length === 0) {
          // A process in the middle of exec shows no marker, so one empty look is not proof.
          await delay(2);
          left = this.members();
        }
        if (left.length === 0 || timeout.signal.aborted) return left;
        if (signal) this.signal(signal, left);
        await new Promise<void>((resolve) => {
          this.#wake = resolve;
          setTimeout(resolve, pollMs);
        });
      }
    } finally {
      timeout.cancel();
    }
  }

  #claimSession(entry: Entry): void {
    const { leader } = this;
    const marked = this.#marked(entry);
    if (entry.pid === entry.session) {
      if (marked || (entry.pid === leader?.pid && entry.start === leader.start))
        this.#sessions.set(entry.pid, entry.start);
    } else if (marked && entry.session === leader?.pid && !this.#sessions.has(leader.pid)) {
      this.#sessions.set(leader.pid, leader.start);
    }
  }

  #marked({ marker }: Entry): boolean {
    return marker?.target === this.target && this.owns(marker);
  }

  #inSession({ session }: Entry): boolean {
    return session !== this.host.session && this.#sessions.has(session);
  }
}
