import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { codeOf } from '../text/errors.js';

const SHORTAGES = ['EMFILE', 'ENFILE', 'EAGAIN', 'ENOMEM', 'ENOBUFS', 'EADDRNOTAVAIL', 'EADDRINUSE'];
/** Eight processes at once: more than a health check's pipeline and the shells around it take. */
const TRIAL_PIPELINE = ': | : | : | : | : | : | : | :';
const TRIAL_TIMEOUT_MS = 1000;

/** Whether a call failed because this process is out of descriptors, processes, memory or local ports. */
export function isShortage(error: unknown): boolean {
  return SHORTAGES.includes(codeOf(error) ?? '');
}

/**
 * Whether a command of ours would be unable to start others. A script that cannot fork ends with an ordinary exit code,
 * just as one that found a fault does, so the only way to tell them apart is to try a script that cannot fail otherwise.
 */
export async function isShortOfProcesses(): Promise<boolean> {
  try {
    const shell = spawn('/bin/sh', ['-c', TRIAL_PIPELINE], { env: {}, stdio: 'ignore' });
    const timer = setTimeout(() => shell.kill('SIGKILL'), TRIAL_TIMEOUT_MS);
    await once(shell, 'exit').finally(() => clearTimeout(timer));
    return shell.exitCode !== 0 && !shell.killed;
  } catch (error) {
    return isShortage(error);
  }
}
