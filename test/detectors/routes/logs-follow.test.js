import { execFileSync } from 'node:child_process';
import { appendFileSync, copyFileSync, mkdtempSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import t from 'tap';
import { createRouteDetector } from '../../../dist/detectors/routes/detector.js';
import { LINES } from '../../rigs/log-lines.js';
import { until } from '../../rigs/until.js';

const HOUR_MS = 3_600_000;
const failure = (path, more) => LINES.combined({ path, status: 502, ...more });
const served = LINES.combined({}).repeat(3);

/** The detector on a real file, with a clock that the test can put forward. */
function follow(t) {
  const dir = mkdtempSync(join(tmpdir(), 'remedyd-logs-'));
  const file = join(dir, 'access.log');
  const errors = { count: 3, windowMs: 600_000, share: 0, maxRoutes: 1000 };
  const memory = new Map();
  let [aheadMs, looks] = [0, 0];
  const log = {
    file,
    findings: [],
    warnings: [],
    observable: true,
    append: (...texts) => texts.forEach((text) => appendFileSync(file, text)),
    state: () => log.detector.describe('site').logs[0] ?? {},
    read: (lines) => until(() => log.state().linesRead >= lines),
    /** Ends after a whole turn of the detector, which asks whether the target is observable twice in each. */
    async turn() {
      const from = looks;
      await until(() => looks >= from + 2 + (from % 2));
    },
    async settle(ms = 2000) {
      await log.turn();
      aheadMs += ms;
      await log.turn();
      return log.findings.splice(0).map(({ status, summary }) => `${status}: ${summary.replace(file, 'FILE')}`);
    },
    start() {
      looks = 0;
      log.detector = createRouteDetector({
        stateDir: dir,
        log: { warn: (_, message) => log.warnings.push(message) },
        memory,
        now: () => performance.now() + aheadMs,
        report: (finding) => log.findings.push(finding),
        isObservable: () => ++looks && log.observable,
        classify: async () => ({ class: 'crash', facts: [] }),
        lastActionAt: () => null,
      });
      log.detector.configure([
        { name: 'site', accessLogs: [file], errors, maxAgeMs: 300_000, verify: { watchMs: HOUR_MS } },
      ]);
      return log.turn();
    },
  };
  t.teardown(async () => {
    await log.detector.close();
    rmSync(dir, { recursive: true });
  });
  return log;
}

const fired = (count, path) => `firing: ${count} of ${count} requests for GET ${path} failed within 10m`;
t.jobs = 16;

t.test('each line is read once, through late creation, renaming, copying and deletion', async (t) => {
  const log = follow(t);
  const line = (id) => failure(`/a/${id}`);
  await log.start();
  log.append(line(1), line(2).slice(0, 50));
  await log.read(1);
  log.append(line(2).slice(50));
  renameSync(log.file, `${log.file}.1`);
  log.append(line(3));
  await log.read(3);
  appendFileSync(`${log.file}.1`, line(4));
  await log.read(4);

  log.append(line(5));
  copyFileSync(log.file, `${log.file}-copy`);
  writeFileSync(log.file, line(6) + line(7) + line(8));
  await log.read(8);
  rmSync(log.file);
  await until(() => log.state().problem === 'it does not exist');
  log.append(line(9));
  await log.read(9);
  await log.settle();
  t.match(log.state(), { linesRead: 9, unreadable: 0, format: 'combined', problem: null });
});

t.test('it resumes where it was, also in a file that was rotated meanwhile', async (t) => {
  const log = follow(t);
  log.append(failure('/a').repeat(3), served);
  await log.start();
  t.same(await log.settle(), [fired(3, '/a')]);
  await log.detector.close();

  log.append(failure('/b'));
  renameSync(log.file, `${log.file}.1`);
  log.append(failure('/b').repeat(2), served);
  await log.start();
  await log.detector.close();
  await log.start();
  t.same(await log.settle(), [fired(3, '/b')], 'failures that were about to be reported are not lost');
  t.equal(log.state().linesRead, 6);
  log.append(LINES.combined({ path: '/a' }).repeat(3));
  t.same(await log.settle(), ['cleared: GET /a has served 3 requests in a row']);
});

t.test('a big file is read from near its end, and a line counts by its own time', async (t) => {
  const log = follow(t);
  log.append(failure('/old', { epochMs: Date.now() - HOUR_MS, offsetMinutes: 120 }).repeat(50_000));
  log.append(failure('/west', { offsetMinutes: -480 }).repeat(3), served);
  log.append(failure('/future', { epochMs: Date.now() + HOUR_MS }).repeat(3), served);
  await log.start();
  t.same(await log.settle(), [fired(3, '/west'), fired(3, '/future')]);
  t.ok(log.state().linesRead < 10_000);
  t.equal(log.state().unreadable, 0);
});

t.test('failures while the target is not observable raise nothing, even if they are read later', async (t) => {
  const log = follow(t);
  const failures = failure('/a').repeat(3);
  log.observable = false;
  log.append(failures);
  await log.start();
  log.observable = true;
  log.append(failures);
  t.same(await log.settle(), []);
});

t.test('huge and binary lines are counted, and the lines around them are read', async (t) => {
  const log = follow(t);
  log.append(failure('/a'));
  await log.start();
  log.append(Buffer.alloc(10_000_000, 'x'));
  await log.read(2);
  log.append(failure('/a'), failure('/a'), Buffer.from([0xff, 0xfe, 0, 0x1b, 0xc3, 10]), failure('/a'));
  t.same(await log.settle(), [fired(3, '/a')]);
  t.match(log.state(), { linesRead: 5, unreadable: 2 });
});

t.test('a log that is of no use is reported until a request is read from it', async (t) => {
  const faults = {
    'none of its last 10 lines is a request': (log) => log.append('something happened\n'.repeat(10)),
    'for 1m it has held no request': (log) => log.append('one odd line\n'),
    'it is not a regular file': (log) => execFileSync('mkfifo', [log.file]),
    'it does not exist': () => {},
  };
  const check = async ([words, spoil]) => {
    const log = follow(t);
    spoil(log);
    await log.start();
    t.match(await log.settle(60_000), [new RegExp(`^firing: .*FILE cannot be used: ${words}`)]);
    t.equal(log.warnings.length, 1);
    rmSync(log.file, { force: true });
    log.append(served);
    t.same(await log.settle(), ['cleared: requests are read from FILE']);
  };
  await Promise.all(Object.entries(faults).map(check));
});
