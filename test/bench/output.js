import { createReadStream, readdirSync, statSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { createSite } from '../rigs/daemon.js';
import { fetchPm2, PM2, startPm2 } from './pm2.js';
import { count, median } from './report.js';
import { withScope } from './scope.js';

const ROUNDS = 3;
const MAX_SIZE = '1MiB';
const lineOf = (number) => `line ${number}`;

/** It writes each line by itself, as a logger does, once it is told to. */
const WRITER = `const fs = require('fs');
const lines = Number(process.argv[2]);
const write = (text) => {
  for (;;) try { return fs.writeSync(1, text); } catch (error) { if (error.code !== 'EAGAIN') throw error; }
};
fs.writeFileSync('ready', 'yes');
const waiting = setInterval(() => {
  if (!fs.existsSync('go')) return;
  clearInterval(waiting);
  fs.writeFileSync('began', String(Date.now()));
  for (let number = 1; number <= lines; number++) write('line ' + number + '\\n');
  setInterval(() => {}, 1e6);
}, 20);`;

/** Each starts the writer, and gives the files of its log, oldest first, and what to do while it writes. */
async function underRemedyd(site, lines) {
  const process = { command: ['node', 'writer.cjs', lines], logs: { maxSize: MAX_SIZE, keep: 1000 } };
  site.configure({ targets: { writer: { process } } });
  await site.start();
  const folder = site.path('.remedyd/logs');
  const pieces = () => readdirSync(folder).filter((name) => /^writer\.log\.\d+$/.test(name)).length;
  return {
    files: (last = pieces()) => [
      ...Array.from({ length: last }, (_, at) => `${folder}/writer.log.${last - at}`),
      `${folder}/writer.log`,
    ],
    meanwhile: () => site.until(() => pieces() > 0).then(() => site.stop('SIGKILL')),
  };
}

async function underPm2(site, lines, bin) {
  await startPm2(site, bin, [
    {
      name: 'writer',
      script: process.execPath,
      args: ['writer.cjs', String(lines)],
      out_file: 'out.log',
      merge_logs: true,
    },
  ]);
  return { files: () => [site.path('out.log')], meanwhile() {} };
}

/** How many lines are not the one that follows the line before, or are missing at the end. */
async function faultsIn(files, lines) {
  let [expected, faults] = [1, 0];
  for (const file of files) {
    for await (const line of createInterface(createReadStream(file))) {
      if (line !== lineOf(expected)) faults += 1;
      expected = (Number(line.split(' ')[1]) || expected) + 1;
    }
  }
  return faults + Math.abs(lines + 1 - expected);
}

async function runOnce(scope, lines, start) {
  const site = await createSite(scope);
  site.write('writer.cjs', WRITER);
  const { files, meanwhile } = await start(site, lines);
  await site.until(() => site.read('ready'));
  site.write('go');
  await meanwhile();
  const end = `${lineOf(lines)}\n`;
  const live = files().at(-1);
  const endsRight = async () => {
    const size = statSync(live, { throwIfNoEntry: false })?.size ?? 0;
    const tail =
      size < end.length
        ? []
        : await createReadStream(live, { start: size - end.length })
            .toArray()
            .catch(() => []);
    return tail.join('') === end;
  };
  await site.useDefaults().until(endsRight);
  const seconds = (statSync(live).mtimeMs - Number(site.read('began'))) / 1000;
  return { perS: lines / seconds, pieces: files().length, faults: await faultsIn(files(), lines) };
}

export async function output(_, report, { output: lines }) {
  report.heading("A child's output");
  const pm2 = await report.optional('pm2', fetchPm2);
  const contenders = [['remedyd', underRemedyd], ...(pm2 ? [[PM2, (site) => underPm2(site, lines, pm2)]] : [])];
  const runs = new Map(contenders.map(([name]) => [name, []]));
  for (let round = 0; round < ROUNDS; round++)
    for (const [name, start] of contenders)
      runs.get(name).push(await withScope((scope) => runOnce(scope, lines, start)));

  const rate = (name) => median(runs.get(name).map(({ perS }) => perS));
  const faults = (name) => runs.get(name).reduce((sum, run) => sum + run.faults, 0);
  report.paragraph(`${count(lines)} numbered lines. The median of ${ROUNDS} runs, and the faults of all.`);
  report.table(
    ['Supervisor', 'Lines a second', 'Rate / pm2', 'Log files', 'Lost or doubled'],
    contenders.map(([name]) => [
      name,
      count(Math.round(rate(name))),
      pm2 ? (rate(name) / rate(PM2)).toFixed(2) : '-',
      String(runs.get(name)[0].pieces),
      String(faults(name)),
    ]),
  );
  report.goals([
    ['none lost or doubled through rotation and a kill of the daemon', faults('remedyd') === 0],
    ["at pm2's rate or better", pm2 && rate('remedyd') >= rate(PM2)],
  ]);
}
