// Preloaded into a daemon. As many milliseconds as the file `time-skipped` says have passed, by both of its clocks.
import { readFileSync } from 'node:fs';

const skippedMs = Number(readFileSync('time-skipped', 'utf8'));
const RealDate = Date;
const now = () => RealDate.now() + skippedMs;
const realUptime = process.hrtime.bigint;

process.hrtime.bigint = () => realUptime() + BigInt(skippedMs) * 1_000_000n;
globalThis.Date = new Proxy(RealDate, {
  construct: (target, args) => (args.length === 0 ? new target(now()) : new target(...args)),
  get: (target, key) => (key === 'now' ? now : target[key]),
});
