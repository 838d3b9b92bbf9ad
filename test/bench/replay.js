import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { idOf, writeDataset } from '../../dist/repair/transforms/dataset.js';
import { WorkerQueue } from '../../dist/sys/worker/queue.js';
import { convert, copy, datasetOf } from '../repair/transforms/rig.js';
import { count, median } from './report.js';

const WORKER = new URL('../../dist/repair/transforms/worker-main.js', import.meta.url);

const SAMPLES = 10_000;
const RUNS = 7;

const object = (properties) => ({ type: 'object', required: Object.keys(properties), properties });
const SCHEMA = object({
  customerId: { type: 'string', pattern: '^cus_\\w+$' },
  email: { type: 'string', format: 'email' },
  amount: { type: 'number', minimum: 0 },
  currency: { enum: ['EUR', 'USD'] },
  lines: { type: 'array', items: object({ sku: { type: 'string' }, quantity: { type: 'integer' } }) },
});
const OPERATIONS = [
  copy('/customer_id', '/customerId'),
  convert('/amount', 'number'),
  convert('/lines/*/quantity', 'integer'),
];

function order(index, drifted) {
  const number = drifted ? String : Number;
  return {
    [drifted ? 'customer_id' : 'customerId']: `cus_${index}`,
    email: `user${index}@example.com`,
    amount: number(index + 0.5),
    currency: 'EUR',
    lines: Array.from({ length: 1 + (index % 5) }, (_, at) => ({ sku: `text-${at}`, quantity: number(at + 1) })),
  };
}

export async function replay(scope, report) {
  const stateDir = mkdtempSync(join(tmpdir(), 'remedyd-replay-'));
  scope.teardown(() => rmSync(stateDir, { recursive: true, force: true }));
  const half = (drifted) => Array.from({ length: SAMPLES / 2 }, (_, index) => order(index, drifted));
  const dataset = datasetOf(half(true), half(false), SCHEMA);
  await writeDataset(stateDir, dataset);
  const frozen = { stateDir, dataset: idOf(dataset) };
  const worker = new WorkerQueue(WORKER, 600_000, new AbortController().signal);

  async function timed(job, input, isRight) {
    const timesMs = [];
    for (let run = 0; run < RUNS; run++) {
      const began = performance.now();
      const output = await worker.run(job, { ...frozen, ...input });
      timesMs.push(performance.now() - began);
      if (!isRight(output)) throw new Error(`${job} gave ${JSON.stringify(output)}`);
    }
    return timesMs;
  }
  const policy = { maxOperations: 8, protectedFields: [] };
  const replays = await timed(
    'replay',
    { operations: OPERATIONS },
    ({ mended, changed }) => mended === SAMPLES / 2 && changed === 0,
  );
  const gates = await timed(
    'gate',
    { incident: '1', policy, repository: null },
    ({ checks }) => checks[3].result === 'passed',
  );

  const row = (name, timesMs) => [name, ...[median(timesMs), Math.max(...timesMs)].map((ms) => `${ms.toFixed(0)} ms`)];
  report.heading('Replay of samples');
  report.paragraph(
    `${count(SAMPLES)} distinct samples of ${Math.round(JSON.stringify(dataset).length / SAMPLES)} bytes, half of them failing, through three operations; ${RUNS} runs. ` +
      'Each time is what the daemon waits: it includes starting the process, reading and hashing the dataset, and compiling the schema.',
  );
  report.table(
    ['Work', 'Median', 'Longest'],
    [row('Replay', replays), row('Deriving a candidate, and checks 1 to 4', gates)],
  );
  report.goals([[`replay of ${count(SAMPLES)} samples takes under a second`, median(replays) < 1000]]);
}
