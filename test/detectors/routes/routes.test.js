import { setImmediate as nextTurn } from 'node:timers/promises';
import t from 'tap';
import { Traffic } from '../../../dist/detectors/routes/traffic.js';

const MINUTE_MS = 60_000;

/** One target's requests on a clock that the test moves. */
function scene({ saved, ...errors } = {}) {
  let now = 100 * MINUTE_MS;
  const findings = [];
  const target = {
    name: 'api',
    errors: { count: 3, windowMs: 10 * MINUTE_MS, share: 0, maxRoutes: 1000, ...errors },
    maxAgeMs: 5 * MINUTE_MS,
    verify: { watchMs: 30 * MINUTE_MS },
  };
  const traffic = new Traffic(target, saved, {
    now: () => now,
    report: (finding) => findings.push(finding),
    isObservable: () => true,
    classify: async () => ({ class: 'crash', facts: ['it has the CPU it wants'] }),
  });
  const self = {
    traffic,
    findings,
    now: () => now,
    send(path, status, times = 1) {
      now += 1;
      traffic.discountUntil(null);
      for (let sent = 0; sent < times; sent++) traffic.add({ method: 'GET', path, status, count: 1 }, now);
      return self;
    },
    /** Lets time pass, and gives what was reported. */
    async pass(ms = 2000) {
      const from = findings.length;
      for (const step of [0, ms]) {
        now += step;
        traffic.judge();
        await nextTurn();
      }
      return findings.slice(from).map(({ status, title, key, class: cause }) => `${status} ${title ?? (key || cause)}`);
    },
    ask: (key, actedAt = null) => traffic.verdict({ target: 'api', class: 'ambiguous', key, actedAt }),
  };
  return self;
}

const failEverywhere = (s) => s.send('/a', 502, 3).send('/b', 502, 3);
const word = (index) => [...String(index)].map((digit) => `${'bdgklmnprs'[digit]}u`).join('');

t.test('three failures make one finding, repeated sparingly and cleared by three successes', async (t) => {
  const s = scene().send('/orders/1', 502).send('/orders/2', 500);
  t.same(await s.pass(), []);
  t.same(await s.send('/orders/3', 0).pass(1999), [], 'it waits to see whether the others fail too');
  t.same(await s.pass(1), ['firing GET /orders/:id → no answer']);
  t.match(s.findings[0], { class: 'ambiguous', key: 'GET /orders/:id', summary: /^3 of 3 requests .* within 10m$/ });
  t.same(await s.send('/orders/4', 502, 500).pass(), []);
  t.same(await s.pass(MINUTE_MS), ['firing GET /orders/:id → 502']);
  t.same(await s.pass(60 * MINUTE_MS), [], 'silence neither repeats nor clears it');
  t.equal(s.ask('GET /orders/:id'), 'unknown');
  t.same(await s.send('/orders/5', 200, 3).pass(), ['cleared GET /orders/:id']);
  t.equal(s.ask('GET /orders/:id'), 'healthy');
});

t.test("a client's faults, failures far apart and a small share raise nothing", async (t) => {
  t.same(await scene().send('/a', 499, 9).send('/a', 404, 9).send('/a', 429, 9).pass(), []);
  const sparse = scene();
  for (let failure = 0; failure < 6; failure++)
    t.same(await sparse.send(`/${'ab'[failure % 2]}`, 500).pass(4 * MINUTE_MS), []);
  const busy = scene({ share: 0.1 }).send('/a', 200, 100).send('/a', 500, 5);
  t.same(await busy.pass(), []);
  t.same(await busy.send('/a', 500, 7).pass(), ['firing GET /a → 500']);
});

t.test('one failure of A, thirty of B and a busy C make a finding for B, in any order', async (t) => {
  const parts = { a: ['/a', 500, 1], b: ['/b', 500, 30], c: ['/c', 200, 10_000] };
  for (const order of ['abc', 'acb', 'bac', 'bca', 'cab', 'cba']) {
    const s = scene();
    for (const name of order) s.send(...parts[name]);
    t.same(await s.pass(), ['firing GET /b → 500'], order);
  }
});

t.test('a route that flips is reported each time, but a busy one does not flap for long', async (t) => {
  const s = scene();
  for (let flip = 0; flip < 20; flip++) {
    const said = [await s.send('/a', 500, 3).pass(), await s.send('/a', 200, 3).pass()];
    t.same(said.flat(), ['firing GET /a → 500', 'cleared GET /a']);
  }
  for (const [burst, most] of [
    [1, 1],
    [3, 9],
  ]) {
    const busy = scene();
    for (let second = 0; second < 100; second++) {
      await busy.send('/a', 500, burst).pass(500);
      await busy.send('/a', 200, 200).pass(500);
    }
    const changes = busy.findings.filter(({ status }, at) => status !== busy.findings[at - 1]?.status);
    t.ok(changes.length <= most, `${changes.length} changes with ${burst} failures a second`);
    t.same(await busy.send('/a', 200, 2000).pass(), ['cleared GET /a']);
  }
});

t.test('a target that fails everywhere gets the class that the classifier gives it', async (t) => {
  const s = scene().send('/', 200, 500).send('/a', 502, 3);
  t.same(await s.pass(1000), []);
  t.same(await s.send('/b', 502, 40).send('/', 200).send('/a', 502, 40).send('/c', 404, 9).pass(), ['firing crash']);
  t.match(s.findings[0], { key: '', title: null, lines: ['it has the CPU it wants', 'GET /a → 502 (43 failed)'] });
  t.equal(s.ask(''), 'unhealthy');

  const actedAt = s.now() + 1;
  await s.pass(10);
  t.equal(s.ask('', actedAt), 'unknown', 'failures from before the action do not count');
  t.equal(s.send('/health', 200, 50).ask('', actedAt), 'unknown', 'a route that never failed proves nothing');
  t.equal(s.send('/a', 502).ask('', actedAt), 'unhealthy');
  t.equal(s.send('/a', 200, 3).ask('', actedAt), 'healthy');
  t.same(await s.pass(), ['cleared crash']);
  t.same(await s.pass(), [], 'and no route is blamed afterwards');
});

t.test('no outage is made of a blip, of old failures, or of what anyone can provoke', async (t) => {
  t.same(await failEverywhere(scene()).send('/a', 200).pass(), []);
  t.same(await scene().send('/a', 505, 3).send('/b', 501, 3).pass(), ['firing GET /a → 505', 'firing GET /b → 501']);
  const disturbed = failEverywhere(scene());
  disturbed.traffic.discountUntil(disturbed.now());
  t.same(await disturbed.pass(), []);

  const summed = scene();
  for (const [path, status, count] of [
    ['/c', 200, 900],
    ['/a', 500, 5],
    ['/b', 500, 5],
  ]) {
    summed.traffic.add({ method: 'GET', path, status, count }, summed.now());
  }
  t.same(await summed.pass(), ['firing GET /a → 500', 'firing GET /b → 500'], "nor of the order of the proxy's sums");
});

t.test('what was open is cleared by the next daemon', async (t) => {
  const first = scene().send('/c', 500, 3).send('/', 200, 3);
  await first.pass();
  await failEverywhere(first).pass();
  const next = scene({ saved: JSON.parse(JSON.stringify(first.traffic.record)) });
  t.same([next.ask(''), next.ask('GET /c'), await next.pass()], ['unknown', 'unknown', []]);
  t.equal(next.send('/c', 500).ask('GET /c'), 'unhealthy');
  t.same(await next.send('/a', 200, 3).send('/c', 200, 3).pass(), ['cleared crash', 'cleared GET /c']);
});

t.test('a flood of paths pushes out no failing route, and opens few incidents', async (t) => {
  const s = scene({ maxRoutes: 100 }).send('/real', 500, 2);
  for (let index = 0; index < 100_000; index++) s.send(`/${word(index)}`, index % 2 ? 200 : 500);
  t.ok(s.traffic.routesTracked <= 100);
  t.same(await s.send('/real', 500).send('/', 200, 3).pass(), ['firing GET /real → 500']);

  for (let round = 0; round < 5; round++) {
    for (let index = 0; index < 500; index++) s.send(`/${word(round * 500 + index)}`, 500, 3).send('/', 200, 3);
    await s.pass();
  }
  t.equal(new Set(s.findings.map(({ key }) => key)).size, 21);
  t.equal(s.findings.at(-1).title, 'More routes are failing');
  t.same(await s.send('/real', 200, 3).pass(), ['cleared GET /real']);
  t.same(await s.send('/', 200).pass(11 * MINUTE_MS), ['cleared other routes']);
});

t.test('the request rate tells a surge from what is usual', async (t) => {
  const s = scene();
  t.equal(s.traffic.rate.read(s.now()), null);
  for (let second = 0; second < 70; second++) {
    await s.send('/', 200, second < 60 ? 10 : 400).pass(999);
    if (second === 3) t.equal(s.traffic.rate.read(s.now()).usual, null);
  }
  t.same(s.traffic.rate.read(s.now()), { recent: 400, usual: 10 });
});
