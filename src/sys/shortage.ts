import { codeOf } from '../text/errors.js';
import { runForStatus } from './run-program.js';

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
  const trial = await runForStatus({ argv: ['/bin/sh', '-c', TRIAL_PIPELINE], env: {}, timeoutMs: TRIAL_TIMEOUT_MS });
  return trial.kind === 'unstarted' ? isShortage(trial.error) : trial.kind === 'done' && trial.result !== 0;
}
