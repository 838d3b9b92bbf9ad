// The chaos run: node test/chaos/main.js [--seed N] [--kills N] [--log FILE]
import { randomInt } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { reportOf } from './report.js';
import { runChaos } from './run.js';

function readOptions() {
  try {
    const text = { type: 'string' };
    const { values } = parseArgs({ options: { seed: text, kills: text, log: text } });
    const { seed = String(randomInt(2 ** 31)), kills = '200', log } = values;
    if (!/^\d+$/.test(seed)) throw new Error('--seed must be a whole number');
    if (!/^[1-9]\d{0,3}$/.test(kills)) throw new Error('--kills must be from 1 to 9999');
    return { seed, kills: Number(kills), log };
  } catch (error) {
    console.error(`${error.message}\nusage: npm run chaos -- [--seed N] [--kills N] [--log FILE]`);
    process.exit(2);
  }
}

const { seed, kills, log } = readOptions();
const teardowns = [];
// As much of a tap test as the rigs use.
const scope = { name: 'chaos', teardown: (step) => teardowns.push(step), pass: () => undefined };
const interrupted = new Promise((_, reject) => {
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, () => reject(new Error(`stopped by ${name}`)));
});
const seconds = () => `${Math.round(process.uptime())}s`;
let ending = false;

function onKill(count) {
  if (ending) throw new Error('the run is over');
  if (count % 25 === 0) console.log(`${count} kills after ${seconds()}`);
}

console.log(`seed ${seed}, ${kills} kills`);
let faults;
try {
  const result = await Promise.race([runChaos(scope, { seed, kills, onKill }), interrupted]);
  faults = result?.faults ?? ['there is no nats-server'];
  if (result) console.log(reportOf(result).join('\n'));
  if (result && log) writeFileSync(log, `${result.log.join('\n')}\n`);
} catch (error) {
  faults = [`the run broke off: ${error.message}`];
}
ending = true;
while (teardowns.length > 0) await teardowns.pop()();
for (const fault of faults) console.log(`FAULT ${fault}`);
console.log(`${faults.length === 0 ? 'passed' : 'FAILED'} in ${seconds()}: --seed ${seed} --kills ${kills}`);
process.exit(faults.length === 0 ? 0 : 1);
