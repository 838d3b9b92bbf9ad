import { isMainThread, parentPort, workerData } from 'node:worker_threads';
import { runKill, runSeed } from './run.js';

const FAILURES_MAX = 10;

/** Makes the runs that the options ask for, and sums them up. Of several `jobs`, each takes every so-manyth seed. */
export async function runBatch({ steps, from, jobs, seed, sweep, kill, trace, bail }) {
  const total = { runs: 0, steps: 0, kills: 0, failures: 0, seen: {} };
  const more = () => total.failures < (bail ? 1 : FAILURES_MAX);

  async function run(play, flag, number) {
    const result = await play(number, trace ? console.log : null);
    add(total, { ...result, runs: 1, failures: result.failure ? 1 : 0 });
    if (result.failure) {
      const { rule, text, atMs } = result.failure;
      console.error(
        `FAILED ${flag} ${number} at ${atMs / 1000}s, ${/^\d/.test(rule) ? `rule ${rule}` : rule}: ${text}`,
      );
      console.error(`  npm run simulate -- --${flag} ${number} --trace`);
    }
    return result;
  }

  if (seed !== undefined) await run(runSeed, 'seed', seed);
  else if (kill !== undefined) await run(runKill, 'kill', kill);
  else if (sweep !== undefined) {
    const { points } = await run(runKill, 'kill', 0);
    for (let point = 1; point <= points && more(); point += sweep) await run(runKill, 'kill', point);
  } else for (let next = from; total.steps < steps && more(); next += jobs) await run(runSeed, 'seed', next);
  return total;
}

export function add(total, part) {
  for (const count of ['runs', 'steps', 'kills', 'failures']) total[count] += part[count];
  for (const [what, count] of Object.entries(part.seen)) total.seen[what] = (total.seen[what] ?? 0) + count;
  return total;
}

if (!isMainThread) parentPort.postMessage(await runBatch(workerData));
