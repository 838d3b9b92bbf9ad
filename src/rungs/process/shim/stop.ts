import { KILL_WAIT_MS } from '../../../contracts/supervisor.js';
import { awakeTimeout } from '../../../sys/awake-timeout.js';
import { isAlive, readsPipe, type Entry } from '../../../sys/processes/proc.js';
import { formatDuration } from '../../../text/duration.js';
import { ifPossible } from '../../../text/errors.js';
import { isShell, mainProcesses } from '../main-processes.js';
import type { StopSettings } from './protocol.js';

const SLOWEST_POLL_MS = 50;
const MAX_ROUNDS = 20;
/** For what reads the output of another, and ends by itself when that has. */
const READER_MS = 1000;
/** After this share of the grace, no process waits its turn behind a shell or a pipe. */
const LAST_CALL = 0.8;

/** On SIGTERM, PostgreSQL waits for every client to leave, and nginx drops the requests under way. */
const OWN_SIGNALS: Readonly<Partial<Record<string, NodeJS.Signals>>> = {
  postgres: 'SIGINT',
  postmaster: 'SIGINT',
  nginx: 'SIGQUIT',
};

export interface Ending {
  readonly target: string;
  /** The live members, as they are now. */
  members(): Entry[];
  /** Whether a member is a main process. A crash leaves none. */
  isMain(entry: Entry): boolean;
  /** Resolves after `ms`, or sooner when one of our children has ended. */
  changed(ms: number): Promise<void>;
}

function send({ pid }: Entry, signal: NodeJS.Signals): void {
  // Either it has just ended or it is not ours to signal, and the next look tells which.
  ifPossible(() => process.kill(pid, signal));
}

/** Signals every member, and then those that were forked meanwhile. */
export function signalAll(members: () => Entry[], signal: NodeJS.Signals): void {
  const reached = new Set<number>();
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const others = members().filter(({ pid }) => !reached.has(pid));
    if (others.length === 0) return;
    for (const entry of others) {
      send(entry, signal);
      reached.add(entry.pid);
    }
  }
}

/** The main processes get the signal, the rest get it when those have gone, and SIGKILL ends the grace. */
export async function endTree(tree: Ending, { signal, graceMs }: StopSettings): Promise<void> {
  const ask = (entries: Entry[]): void => {
    for (const entry of entries) send(entry, signal ?? OWN_SIGNALS[entry.name] ?? 'SIGTERM');
  };
  const members = tree.members();
  if (members.length === 0) return;
  const standIns = members.filter((entry) => tree.isMain(entry)).flatMap(mainProcesses);
  const mains = standIns.filter(({ pid }) => members.some((member) => member.pid === pid));
  // A shell's trap does not run until the command in the foreground has ended, and that may not have been found.
  const mayBeStuck = mains.every(isShell);
  const lastCall = performance.now() + graceMs * LAST_CALL;
  ask(mains);
  // A frozen process acts on no signal but SIGKILL until it is continued.
  for (const entry of members) send(entry, 'SIGCONT');

  let readers: { entries: Entry[]; due: number } | undefined;
  const gone = await waitUntil(tree, graceMs, () => {
    const now = performance.now();
    if (!readers && mains.some(isAlive) && !(mayBeStuck && now > lastCall)) return false;
    const left = tree.members();
    if (!readers) {
      const entries = left.filter(({ pid }) => readsPipe(pid));
      ask(left.filter((entry) => !entries.includes(entry)));
      readers = { entries, due: Math.min(now + READER_MS, lastCall) };
    }
    if (now >= readers.due) ask(readers.entries.splice(0).filter(isAlive));
    return left.length === 0;
  });
  const killed = (): boolean => {
    signalAll(() => tree.members(), 'SIGKILL');
    return tree.members().length === 0;
  };
  if (gone || (await waitUntil(tree, KILL_WAIT_MS, killed))) return;
  const pids = tree.members().map(({ pid }) => pid);
  throw new Error(
    `cannot end ${tree.target}: pid ${pids.slice(0, 5).join(', ')} is still there ${formatDuration(KILL_WAIT_MS)} after SIGKILL ` +
      '(it is stuck in the kernel, or belongs to another user)',
  );
}

async function waitUntil(tree: Ending, ms: number, done: () => boolean): Promise<boolean> {
  const timeout = awakeTimeout(ms);
  try {
    for (let pollMs = 1; !done(); pollMs = Math.min(pollMs * 2, SLOWEST_POLL_MS)) {
      if (timeout.signal.aborted) return false;
      await tree.changed(pollMs);
    }
    return true;
  } finally {
    timeout.cancel();
  }
}
