import { existsSync } from 'node:fs';
import type { ExecCheck } from '../../contracts/settings.js';
import { childEnvironment } from '../../sys/environment.js';
import { runForStatus } from '../../sys/run-program.js';
import { isShortage, isShortOfProcesses } from '../../sys/shortage.js';
import { codeOf } from '../../text/errors.js';
import { noVerdict, ProbeFailure, RAISE_LIMITS } from './failure.js';

const MEND_COMMAND = 'Name a command in probe.exec that is installed and executable.';
/** The exit codes with which a shell says that it could not run a command. */
const NOT_RUN: Readonly<Record<number, string>> = { 126: 'is not executable', 127: 'was not found' };

export async function checkCommand(check: ExecCheck, signal: AbortSignal): Promise<void> {
  const { argv, cwd } = check;
  const run = await runForStatus({ argv, cwd, env: childEnvironment(check), timeoutMs: Infinity }, signal);
  if (run.kind === 'unstarted') throw unstarted(run.error, cwd);
  const ending = run.kind === 'done' ? run.result : null;
  if (ending === 0) return;
  // When it cannot fork, dash exits with code 2, and bash tries again until the probe's time is up.
  if (await isShortOfProcesses()) throw noVerdict('the command cannot start processes', RAISE_LIMITS);
  if (ending === null) throw signal.reason;
  if (typeof ending !== 'number') {
    throw noVerdict(`the command was killed by ${ending}`, 'Mend the command in probe.exec, or give it more memory.');
  }
  const fault = NOT_RUN[ending];
  if (fault) throw noVerdict(`the command ${fault} (exit code ${ending})`, MEND_COMMAND);
  throw new ProbeFailure('error', `the command ended with ${ending}`);
}

/** Node's own messages quote the arguments and the environment. */
function unstarted(error: unknown, cwd: string): ProbeFailure {
  const detail = `the command could not be started (${codeOf(error) ?? 'no reason given'})`;
  if (isShortage(error)) return noVerdict(detail, RAISE_LIMITS);
  if (existsSync(cwd)) return noVerdict(detail, MEND_COMMAND);
  return noVerdict(`the working folder ${cwd} does not exist`, 'Create the folder, or correct process.cwd.');
}
