import { fork, type ChildProcess } from 'node:child_process';
import { constants, setPriority } from 'node:os';
import { fileURLToPath } from 'node:url';
import { withinAwake } from '../../../clock/awake-timeout.js';
import { formatDuration } from '../../../text/duration.js';
import type { TASKS } from './tasks.js';

const MAIN = fileURLToPath(new URL('worker-main.js', import.meta.url));
/** What a task gets beyond any time limit of its own. It is long, since the worker yields to everything else. */
const TASK_WAIT_MS = 120_000;
const EXIT_WAIT_MS = 2000;
/** All that it inherits, so no library finds a key, an address, a header or a proxy in its environment. */
const INHERITED = ['PATH', 'NODE_EXTRA_CA_CERTS', 'SSL_CERT_FILE', 'SSL_CERT_DIR'];

type Tasks = typeof TASKS;
export interface Order {
  readonly task: keyof Tasks;
  readonly input: unknown;
}
export type Result = { readonly output: unknown } | { readonly error: string };

export type Call = <Name extends keyof Tasks>(
  task: Name,
  input: Parameters<Tasks[Name]>[0],
  ownLimitMs?: number,
) => Promise<Awaited<ReturnType<Tasks[Name]>>>;

/** Gives `work` a process at low priority, which takes one task at a time and ends with the work. */
export async function withWorker<T>(cancel: AbortSignal, work: (call: Call) => Promise<T>): Promise<T> {
  let child: ChildProcess | undefined;
  const call = async (task: keyof Tasks, input: unknown, ownLimitMs = 0): Promise<unknown> => {
    cancel.throwIfAborted();
    const worker = (child = child?.connected ? child : start());
    const limitMs = TASK_WAIT_MS + ownLimitMs;
    const result = await withinAwake(limitMs, (signal) => exchange(worker, { task, input }, signal, limitMs), cancel);
    if ('error' in result) throw new Error(result.error);
    return result.output;
  };
  try {
    return await work(call as Call);
  } finally {
    if (child) dismiss(child);
  }
}

function start(): ChildProcess {
  const env = Object.fromEntries(INHERITED.map((name) => [name, process.env[name]]));
  // Detached, because a Ctrl-C or a hang-up is for the daemon to answer.
  const child = fork(MAIN, { execArgv: [], env, serialization: 'advanced', stdio: 'ignore', detached: true });
  child.on('error', () => undefined);
  try {
    if (child.pid !== undefined) setPriority(child.pid, constants.priority.PRIORITY_BELOW_NORMAL);
  } catch {
    // The daemon's own priority is lower still.
  }
  return child;
}

function exchange(child: ChildProcess, order: Order, signal: AbortSignal, limitMs: number): Promise<Result> {
  return new Promise((resolve) => {
    const end = (result: Result): void => {
      child.off('message', end).off('error', onError).off('exit', onExit);
      signal.removeEventListener('abort', onAbort);
      resolve(result);
    };
    const onError = ({ message }: Error): void => end({ error: `the worker process failed: ${message}` });
    const onExit = (code: number | null, name: string | null): void =>
      end({ error: `the worker process ended with ${name ?? `code ${code}`}` });
    const onAbort = (): void => {
      dismiss(child);
      end({ error: `the worker process gave no answer in ${formatDuration(limitMs)}` });
    };
    child.on('message', end).on('error', onError).on('exit', onExit);
    signal.addEventListener('abort', onAbort);
    if (child.pid !== undefined) child.send(order);
  });
}

function dismiss(child: ChildProcess): void {
  if (!child.connected) return;
  child.disconnect();
  child.unref();
  const timer = setTimeout(() => child.kill('SIGKILL'), EXIT_WAIT_MS).unref();
  child.once('exit', () => clearTimeout(timer));
}
