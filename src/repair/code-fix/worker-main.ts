// Prepares one fix, in a process of its own. It keeps the time limits, and clears up even if the daemon is killed.
import { report, serve } from '../../sys/worker/serve.js';
import { removeTree } from './cleanup.js';
import { FixRefused, type FixTasks } from './job.js';
import { prepareFix } from './prepare.js';

const signalled = new AbortController();
for (const name of ['SIGTERM', 'SIGINT', 'SIGHUP']) process.on(name, () => signalled.abort());

const prepare: FixTasks['prepare'] = async (job, dismissed) => {
  try {
    return await prepareFix(job, report, AbortSignal.any([dismissed, signalled.signal]));
  } catch (error) {
    throw signalled.signal.aborted ? new FixRefused('interrupted', 'it was called off') : error;
  } finally {
    await removeTree(job.scratch).catch(() => undefined);
  }
};

serve({ prepare }, { clearsUp: true });
