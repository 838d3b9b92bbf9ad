// One run of the `logs` section, in a process of its own that has the daemon's V8 flags.
import { appendFileSync, createReadStream, rmSync, statSync, writeFileSync } from 'node:fs';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as delay } from 'node:timers/promises';
import { favourMemory, favourSpeedWhenBusy } from '../../dist/app/heap.js';
import { LINES } from '../rigs/log-lines.js';

favourMemory();
const { createRouteDetector } = await import('../../dist/detectors/routes/detector.js');
favourSpeedWhenBusy();

const [dir, format, total] = [process.argv[2], process.argv[3], Number(process.argv[4])];
const path = join(dir, 'access.log');
const NOUNS = ['orders', 'users', 'products', 'invoices', 'carts', 'reviews', 'teams', 'files', 'events', 'plans'];

/** 50 routes, with an id or a query that is new in most lines. One of the routes always fails. */
function request(index) {
  const noun = NOUNS[index % NOUNS.length];
  const uuid = `${index.toString(16).padStart(8, '0')}-7d3a-4c1e-9b2f-5a6c8e0d4f71`;
  const shapes = [
    { method: 'POST', path: `/${noun}/${index}/pay`, status: noun === 'orders' ? 502 : 201 },
    { path: `/api/v1/${noun}/${uuid}` },
    { path: `/api/v1/${noun}?page=${index}&sort=name` },
    { path: `/${noun}/${index}` },
    { path: `/static/${noun}.js`, status: 304 },
  ];
  return shapes[Math.floor(index / NOUNS.length) % shapes.length];
}

writeFileSync(path, '');
const detector = createRouteDetector({
  stateDir: dir,
  log: console,
  memory: new Map(),
  now: () => performance.now(),
  report() {},
  isObservable: () => true,
  classify: async () => ({ class: 'ambiguous', facts: [] }),
  lastActionAt: () => null,
});
const errors = { count: 3, windowMs: 600_000, share: 0, maxRoutes: 1000 };
detector.configure([{ name: 'site', accessLogs: [path], errors, maxAgeMs: 300_000, verify: { watchMs: 1_800_000 } }]);
const read = () => detector.describe('site').logs[0] ?? { linesRead: 0 };
await delay(500);

// Written in one turn of the event loop, so that the follower finds it all waiting.
const began = Date.now() - total / 10;
for (let from = 0; from < total; from += 1000) {
  const batch = Array.from({ length: Math.min(1000, total - from) }, (_, at) =>
    LINES[format]({ ...request(from + at), epochMs: began + Math.floor((from + at) / 10) }),
  );
  appendFileSync(path, batch.join(''));
}

while (read().linesRead === 0) await delay(1);
const start = { at: performance.now(), cpu: process.cpuUsage(), lines: read().linesRead };
while (read().linesRead < total) await delay(5);
const { user, system } = process.cpuUsage(start.cpu);
const whole = total / (total - start.lines);
const [wallS, cpuS] = [((performance.now() - start.at) / 1000) * whole, ((user + system) / 1e6) * whole];
const { routesTracked } = detector.describe('site');
if (read().unreadable > 0 || routesTracked !== 50)
  throw new Error(`misread: ${JSON.stringify(detector.describe('site'))}`);
await detector.close();

const bareFrom = performance.now();
await once(
  createInterface(createReadStream(path)).on('line', () => {}),
  'close',
);
const bareS = (performance.now() - bareFrom) / 1000;
console.log(JSON.stringify({ wallS, cpuS, bareS, lineBytes: Math.round(statSync(path).size / total) }));
rmSync(path);
