// Prepares one fix, in a process of its own. It keeps the time limits, and clears up even if the daemon is killed.
import { getPriority, setPriority } from 'node:os';
import { messageOf } from '../../text/errors.js';
import { FixRefused, type Job, type Outcome, type Progress } from './job.js';
import { removeTree } from './leftovers.js';
import { prepareFix } from './procedure.js';

const calledOff = new AbortController();
for (const event of ['disconnect', 'SIGTERM', 'SIGINT', 'SIGHUP']) process.on(event, () => calledOff.abort());

function tell(message: Progress | Outcome, then = (): void => undefined): void {
  if (process.connected) process.send?.(message, then);
  else then();
}

function refusalOf(error: unknown): Outcome {
  if (calledOff.signal.aborted) return { kind: 'refused', reason: 'interrupted', why: 'it was called off' };
  const reason = error instanceof FixRefused ? error.reason : 'preparation-failed';
  return { kind: 'refused', reason, why: messageOf(error) };
}

async function work(job: Job): Promise<void> {
  setPriority(Math.max(job.sandbox.nice, getPriority()));
  const outcome = await prepareFix(job, tell, calledOff.signal).then(
    (prepared): Outcome => ({ kind: 'prepared', ...prepared }),
    refusalOf,
  );
  await removeTree(job.scratch).catch(() => undefined);
  tell(outcome, () => process.exit(0));
}

process.once('message', (job: Job) => void work(job));
