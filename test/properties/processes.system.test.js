import { deepEqual, equal, match, ok } from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { LineSplitter, startOfLastLines } from '../../dist/sys/logs/log-read.js';
import { formatMarker, markerOf, parseMarker } from '../../dist/sys/processes/marker.js';
import { readProcess as readEntry } from '../../dist/sys/processes/proc.js';
import { cgroupOf, readQuotas } from '../../dist/detectors/classifier/cgroup.js';
import { MachineSampler, readProcess } from '../../dist/detectors/classifier/machine.js';
import { SocketReader } from '../../dist/detectors/classifier/sockets.js';
import { Pidfiles } from '../../dist/sys/pidfiles.js';
import { until } from '../rigs/until.js';
import { between, cuts, cutUp, folderWith, holds, oneOf, soup, spelt, word } from './rig.js';

const name = spelt(['a', ')', '(', ' ', ') Z 1', '\n'], 1, 4);
const marker = fc.record(
  {
    role: oneOf('child', 'pause', 'stop'),
    target: spelt('a:% é*'),
    instance: word,
    generation: spelt('0af', 0),
    likelyPid: fc.nat(),
  },
  { noNullPrototype: true },
);

holds('a marker reads back', [marker], (written) => deepEqual(parseMarker(formatMarker(written)), written));

holds('and other text is a marker or none', [soup('child:', 'a:', '%', ':', '1')], (text) => {
  match(parseMarker(text)?.role ?? 'none', /^(child|pause|stop|none)$/);
});

holds(
  '/proc tells the truth of a real process, whatever it is called',
  [name, marker],
  async (title, written) => {
    const program = join(folderWith(), title);
    symlinkSync('/bin/cat', program);
    const env = { NOT_MARK: 'child:other:a:b:1', MARK: formatMarker(written) };
    const child = spawn(program, { argv0: 'cat', env, detached: true, stdio: ['pipe', 'ignore', 'ignore'] });
    try {
      const read = await until(() => markerOf(child.pid, 'MARK'));
      const { pid, group, session } = readEntry(child.pid);
      deepEqual([pid, group, session, read], [child.pid, child.pid, child.pid, written]);
    } finally {
      child.kill('SIGKILL');
      await once(child, 'exit');
    }
  },
  10,
);

/** `field` goes by the numbers of proc(5). */
const statLine = (pid, title, field) =>
  `${pid} (${title}) S ${Array.from({ length: 49 }, (_, at) => field(at + 4)).join(' ')}\n`;
const counters = (length) => fc.array(fc.nat(), { minLength: length, maxLength: length });

holds(
  'the fields of stat are found behind any name',
  [name, counters(53)],
  (title, field) => {
    const read = readProcess(folderWith({ '7/stat': statLine(7, title, (at) => field[at]) }), 7);
    deepEqual(
      [read.name, read.state, read.parent, read.session, read.majorFaults, read.threads, read.startTicks],
      [title, 'S', field[4], field[6], field[12], field[20], field[22]],
    );
    deepEqual([read.cpuMs, read.residentPages], [10 * (field[14] + field[15] + field[16] + field[17]), field[24]]);
  },
  50,
);

holds(
  "the machine's times, memory and pressure read back",
  [counters(10), between(1, 2 ** 40), fc.nat(), fc.nat()],
  async (ticks, total, available, stalled) => {
    const proc = folderWith({
      stat: `cpu  1 2 3\ncpu3 ${ticks.join(' ')}\nintr 5\n`,
      meminfo: `MemTotal:  ${total} kB\nMemFree: 1 kB\nMemAvailable:\t${available} kB\n`,
      'pressure/cpu': `some avg10=0.00 avg60=0.00 avg300=0.00 total=${stalled}\nfull avg10=0.00 total=1\n`,
    });
    const { busyMs, memory, stalledMs } = await new MachineSampler(proc).sample();
    deepEqual([...busyMs], [[3, 10 * [0, 1, 2, 5, 6, 7].reduce((sum, at) => sum + ticks[at], 0)]]);
    deepEqual(memory, { totalBytes: total * 1024, availableBytes: available * 1024 });
    deepEqual(stalledMs, { cpu: stalled / 1000, memory: null, io: null });
  },
  30,
);

holds(
  'a quota is found in either version of cgroups',
  [spelt('ab:.-@ '), oneOf(null, 'cpu', 'cpu,cpuacct', 'cpuacct,cpu'), between(1, 1e9), fc.nat()],
  (leaf, controllers, all, throttled) => {
    const group = `${controllers ? '/cpu' : ''}/slice/x${leaf}`;
    const own = controllers ? `4:${controllers}:/slice/x${leaf}\n0::/other` : `0::${group}`;
    const folder = folderWith({
      cgroup: `5:cpuset:/other\n${own}\n`,
      [`mount${group}/cpu.stat`]: `usage_usec 1\nnr_periods ${all}\nnr_throttled ${throttled}\n`,
    });
    deepEqual([...readQuotas(join(folder, 'mount'), cgroupOf(folder))], [[group, { all, throttled }]]);
  },
  40,
);

const hex = (number, width) => number.toString(16).toUpperCase().padStart(width, '0');
const socket = fc.record({ port: oneOf(80, 8080), state: oneOf(1, 6, 8, 10), unread: fc.nat(), inode: fc.nat(2) });

holds(
  "a port's connections are picked out of a socket table of any length",
  [fc.array(socket, { minLength: 1 }), oneOf(1, 150)],
  async (kinds, copies) => {
    const sockets = Array(copies).fill(kinds).flat();
    const client = (at) => `0100007F:${hex(at, 4)}`;
    const rows = sockets.map(
      ({ port, state, unread, inode }, at) =>
        `${String(at).padStart(4)}: 0100007F:${hex(port, 4)} ${client(at)} ${hex(state, 2)} 00000000:${hex(unread, 8)} ` +
        `00:00000000 00000000  1000        0 ${inode} 1 0000000000000000 20 4 30 10 -1\n`,
    );
    const read = await new SocketReader().connections(
      folderWith({ 'net/tcp': `  sl  local_address\n${rows.join('')}` }),
      80,
    );
    const expected = sockets.flatMap(({ port, state, unread, inode }, at) => {
      const connection = { accepted: inode !== 0, abandoned: state === 8, unreadBytes: unread };
      return port === 80 && (state === 1 || state === 8) ? [[client(at), connection]] : [];
    });
    deepEqual([...read], expected);
  },
  20,
);

function observed(content, title = 'a') {
  const stat = statLine(process.pid, title, () => 1);
  const proc = folderWith({ pid: content, stat: 'btime 1\n', [`${process.pid}/stat`]: stat });
  return new Pidfiles(proc).observe(join(proc, 'pid'));
}

holds(
  'a pidfile gives its first line, in any encoding',
  [oneOf('', ' ', '\ufeff'), oneOf('\n', '\r\n', ' \n', '\0'), soup(), fc.boolean(), name],
  (lead, end, rest, wide, title) => {
    const text = `${lead}${process.pid}${end}${rest}`;
    const { state, pid } = observed(wide ? Buffer.from(`\ufeff${text}`, 'utf16le') : text, title);
    deepEqual([state, pid], ['running', process.pid]);
  },
  40,
);

holds(
  'and one that holds no pid is never taken for a process',
  [oneOf('-', '0x', '+', '0\n', '1\n', `${process.pid}x`, `${process.pid}.0`, '9'.repeat(30)), soup('1', '\n')],
  (start, rest) => {
    const { state, detail } = observed(start + rest);
    equal(state, 'unknown');
    ok(detail);
  },
  40,
);

const printed = fc.array(spelt('aé😀 ', 0, 12));

holds(
  "a child's output gives the same bounded lines however it is cut",
  [printed, cuts, between(1, 50)],
  (lines, places, maxBytes) => {
    const splitter = new LineSplitter(maxBytes);
    const pieces = cutUp(Buffer.from(lines.map((line) => `${line}\n`).join('')), places);
    deepEqual(
      [...pieces.flatMap((piece) => splitter.push(piece)), ...splitter.flush()],
      lines.map((line) => Buffer.from(line).toString('utf8', 0, maxBytes)),
    );
  },
);

holds('and its last lines are found from the end', [printed, between(1, 12)], (lines, count) => {
  const bytesOf = (some) => Buffer.from(some.map((line) => `${line}\n`).join(''));
  const log = bytesOf(lines);
  const start = startOfLastLines((from, to) => log.subarray(from, to), 0, log.length, count);
  deepEqual(log.subarray(start), bytesOf(lines.slice(-count)));
});
