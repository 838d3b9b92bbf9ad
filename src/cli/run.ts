import { followLog, logPath } from '../actuators/process/logs-follow.js';
import type { Daemon } from '../daemon/daemon.js';
import type { LogLevel } from '../daemon/log.js';
import { messageOf, UserError } from '../text/errors.js';
import { favourMemory, favourSpeedWhenBusy } from './heap.js';
import { openLoader, type Request } from './loader.js';
import type { CommonOptions } from './program.js';

interface RunOptions extends CommonOptions {
  readonly listen?: string;
  readonly logLevel: LogLevel;
}

function requestFor(command: readonly string[], { config, listen, state }: RunOptions): Request {
  if (command.length === 0) {
    if ((listen ?? state) !== undefined)
      throw new UserError('--listen and --state go with a command; set them in the file', 2);
    return { kind: 'file', config };
  }
  if (config !== undefined) throw new UserError('give either -c FILE or -- COMMAND, not both', 2);
  return { kind: 'command', command, cwd: process.cwd(), listen, state };
}

async function start(request: Request, logLevel: LogLevel): Promise<Daemon> {
  // Imports are what grows the heap, so this comes before those of the daemon.
  favourMemory();
  const [load, { Daemon }] = await Promise.all([openLoader(request), import('../daemon/daemon.js')]);
  return Daemon.start(load, logLevel);
}

/** Whoever runs one command in the foreground expects to see what it prints. */
async function echoOutput(daemon: Daemon, signal: AbortSignal): Promise<void> {
  const [target = ''] = daemon.settings.targets.keys();
  for await (const line of followLog(logPath(daemon.settings.stateDir, target), { lines: 0, follow: true, signal })) {
    daemon.log.info({ target, output: true }, line);
  }
}

export async function run(command: string[], options: RunOptions): Promise<void> {
  // The daemon outlives its terminal and its log's reader.
  process.stdout.removeAllListeners('error').on('error', () => undefined);
  const starting = start(requestFor(command, options), options.logLevel);
  // A signal during start-up is answered once that has ended. Failures are reported below, or logged by the reload.
  const on = (signal: NodeJS.Signals, answer: (daemon: Daemon) => Promise<unknown>): void => {
    process.on(signal, () => void starting.then(answer).catch(() => undefined));
  };
  on('SIGTERM', (daemon) => daemon.shutdown());
  on('SIGINT', (daemon) => daemon.shutdown());
  on('SIGHUP', (daemon) => daemon.reload('SIGHUP'));

  const daemon = await starting;
  favourSpeedWhenBusy();
  // A stray promise, perhaps in a user's actuator, is no reason to leave every target unsupervised.
  process.on('unhandledRejection', (error) => daemon.log.error({}, `an error went unhandled: ${messageOf(error)}`));
  const ended = new AbortController();
  const echo = command.length > 0 ? echoOutput(daemon, ended.signal) : null;
  await daemon.closed;
  ended.abort();
  await echo;
}
