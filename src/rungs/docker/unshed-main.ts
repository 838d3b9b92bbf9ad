import { json } from 'node:stream/consumers';
import { DockerEngine } from './engine.js';
import type { ShedLease } from './shed.js';
import { restore } from './yielding.js';

// What a keeper runs when a lease is up. A failure ends it with an error, and the keeper tries again.
const { endpoint, timeoutMs, yielding } = (await json(process.stdin)) as ShedLease;
const engine = new DockerEngine({ enabled: true, endpoint, allow: [] });
await restore(engine, yielding, { timeoutMs, signal: new AbortController().signal });
