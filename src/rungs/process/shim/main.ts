// The shim: the parent of the daemon's children, which outlives the daemon. See adr/processes.md.
import { closeSync, existsSync, openSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, Socket, type Server } from 'node:net';
import { join } from 'node:path';
import { PRIVATE_FILE } from '../../../sys/private-files.js';
import { checked, libc, waitFor } from '../../../sys/processes/libc.js';
import { readProcess, readText } from '../../../sys/processes/proc.js';
import { ifPossible, messageOf, Refused } from '../../../text/errors.js';
import { Guard } from './guard.js';
import { Instances } from './instances.js';
import { onLines } from './lines.js';
import { Outputs } from './outputs.js';
import { exitFileName, NO_ROOM, PROTOCOL_VERSION, socketName } from './protocol.js';
import type { Calls, Notice, Reply, Request } from './protocol.js';
import { Tags } from './tag.js';

const SET_CHILD_SUBREAPER = 36;
/** Node.js's own, and those that a spawn, a write to a log and the daemons' connections take for a moment. */
const SPARE_DESCRIPTORS = 48;
const LAUNCHER_FD = 3;
const REPLACE_GUARD_MS = 1000;

const { SHIM_STATE: stateDir = '', SHIM_VARIABLE: variable = '', SHIM_TRAITS: traits = '' } = process.env;
const descriptors = Number(/^Max open files +(\d+)/m.exec(readText('/proc/self/limits'))?.[1] ?? Infinity);
const socketPath = join(stateDir, socketName({ pid: process.pid, start: readProcess(process.pid)?.start ?? 0 }));
const daemons = new Set<Socket>();
let server: Server | null = null;

const send = (daemon: Socket, message: Reply | Notice): void => void daemon.write(`${JSON.stringify(message)}\n`);
function notify(notice: Notice): void {
  for (const daemon of daemons) send(daemon, notice);
  if (daemons.size === 0) leaveIfIdle();
}

const tags = new Tags(variable);
const guard = new Guard({ ...process.env, SHIM_ATTENDED: undefined });
const outputs = new Outputs(stateDir, notify, leaveIfIdle);
const instances = new Instances(variable, tags, outputs, notify);
const hasRoom = (): boolean => outputs.descriptors + instances.watched < Math.max(1, descriptors - SPARE_DESCRIPTORS);

function withRoom<T>(work: () => T): T {
  if (!hasRoom()) throw new Refused(NO_ROOM, 'the shim has no descriptor to spare');
  return work();
}

const calls: Calls = {
  list: () => ({ version: PROTOCOL_VERSION, pid: process.pid, traits, instances: instances.list() }),
  spawn: (order) => withRoom(() => instances.spawn(order)),
  watch: ({ instance, logs }) => withRoom(() => (instances.watch(instance, logs), null)),
  claim: () => (withRoom(() => outputs.claim(hasRoom)), withRoom(() => null)),
  configure: ({ target, logs }) => (outputs.configure(target, logs), null),
  signal: ({ target, instance, signal }) => (instances.signal(target, instance, signal), null),
  end: ({ target, instance, stop }) => instances.end(target, instance, stop).then(() => null),
  forget: ({ instance }) => (instances.forget(instance), null),
  release: ({ pid, target, scope }) => (instances.release(pid, target, scope), null),
  measure: (input) => instances.measure(input.instances),
};

async function answer({ id, call, input }: Request): Promise<Reply> {
  try {
    return { id, output: await calls[call](input as never) };
  } catch (error) {
    return { id, reason: error instanceof Refused ? error.reason : 'failed', message: messageOf(error) };
  }
}

function serve(daemon: Socket): void {
  daemons.add(daemon);
  guard.tell('attended');
  onLines(daemon, (line) => void answer(JSON.parse(line) as Request).then((reply) => send(daemon, reply)));
  daemon.on('error', () => undefined);
  daemon.on('close', () => {
    daemons.delete(daemon);
    if (daemons.size === 0) guard.tell('alone');
    listen();
    leaveIfIdle();
  });
}

/** For the next daemon. The folder may have been full, or removed and made again, since the last try. */
function listen(): void {
  if (existsSync(socketPath)) return;
  ifPossible(() => {
    server?.close();
    // A socket's path is limited to about a hundred bytes.
    const folder = openSync(stateDir, 'r');
    server = createServer(serve).on('error', () => undefined);
    server.listen(`/proc/self/fd/${folder}${socketPath.slice(stateDir.length)}`);
    closeSync(folder);
  });
}

function leaveIfIdle(): void {
  setImmediate(() => {
    const hosted = instances.list();
    if (daemons.size > 0 || outputs.descriptors > 0 || hosted.some(({ exit }) => !exit)) return;
    for (const each of hosted) {
      const path = join(stateDir, 'children', exitFileName(each.instance));
      ifPossible(() => writeFileSync(path, JSON.stringify(each), { mode: PRIVATE_FILE }));
    }
    ifPossible(() => rmSync(socketPath));
    guard.tell('done');
    process.exit(0);
  });
}

function reap(): void {
  const news = [];
  for (let next; (next = waitFor(-1));) news.push(next);
  if (news.some(({ pid, status }) => pid === guard.pid && status !== 'frozen'))
    setTimeout(() => guard.start(), REPLACE_GUARD_MS);
  instances.onNews(news);
}

// It ends when it has nothing left to do. SIGUSR1 would open a debugger.
for (const signal of ['SIGHUP', 'SIGINT', 'SIGTERM', 'SIGUSR1', 'SIGUSR2']) process.on(signal, () => undefined);
process.on('SIGCHLD', reap);
// To die of one bad moment would lose the exit status of every child.
process.on('uncaughtException', (error) => {
  notify({ notice: 'trouble', target: '*', consequence: 'the shim met an error', cause: messageOf(error) });
});
process.title = 'remedyd-shim';
checked(libc.prctl(SET_CHILD_SUBREAPER, 1, 0, 0, 0));
tags.release(0);
guard.start();
listen();
if (process.env.SHIM_ATTENDED) serve(new Socket({ fd: LAUNCHER_FD }));
// What this shim has no room for goes to another, which a guard starts as soon as it is replaced.
else if (!outputs.claim(hasRoom)) guard.start();
leaveIfIdle();
