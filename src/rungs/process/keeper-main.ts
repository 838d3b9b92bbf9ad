// Run by a keeper whose lease has ended with no daemon to disarm it.
import { LogFile } from '../../sys/logs/log-file.js';
import { logPath } from '../../sys/logs/log-read.js';
import { openHost } from '../../sys/processes/host.js';
import { newInstance } from '../../sys/processes/marker.js';
import { findChild } from './find-child.js';
import { readPlan, type Plan } from './keeper.js';
import { ChildRecords } from './records.js';
import { spawnMarked } from './spawn.js';
import { ProcessTree } from './tree.js';

const plan = readPlan(process.env);
const { target } = plan;
const host = openHost(plan.stateDir, plan.table, plan.variable);
const records = new ChildRecords(host, () => undefined);
const tree = new ProcessTree(host, target, plan.leader && { ...plan.leader, watched: false });

async function startAgain({ command, generation, aspects, stop }: NonNullable<Plan['start']>): Promise<void> {
  await tree.end(stop);
  const log = new LogFile(logPath(host.stateDir, target));
  const logOffset = log.end();
  const instance = newInstance();
  const marker = { role: 'child', target, instance, generation } as const;
  const output = log.openForAppend(() => undefined);
  const { handle, pid, start } = await spawnMarked(host, command, marker, output);
  handle.unref();
  await records.save(target, () => ({ pid, start, instance, generation, aspects, logOffset, stop, paused: false }));
}

tree.signal('SIGCONT');
const record = records.read(target);
if (record?.paused) await records.save(target, () => ({ ...record, paused: false }));
if (plan.start) {
  const { argv } = plan.start.command;
  if (!(await findChild(host, target, record, () => Promise.resolve([argv])))) await startAgain(plan.start);
}
