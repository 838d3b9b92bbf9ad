import { get } from 'node:http';
import { setTimeout as delay } from 'node:timers/promises';
import { withScope } from '../scope.js';
import { createStage } from './stage.js';

const REQUEST_EVERY_MS = 50;
const REQUEST_TIMEOUT_MS = 1000;
/** Past the 5 s for which each tool treats the service as starting. */
const HEALTHY_MS = 6000;
/** It has recovered once it has served for this long with no failure. */
const STEADY_MS = 5000;
const PATIENCE_MS = 30_000;

/** Sends requests at a fixed rate, each on a new connection, whatever becomes of the earlier ones. */
function startClient(scope, url) {
  const requests = [];
  const timer = setInterval(() => {
    const request = { atMs: performance.now(), ok: null };
    requests.push(request);
    const headers = { 'x-sent-ms': Date.now() };
    get(url, { agent: false, headers, signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) }, (response) => {
      request.ok = response.resume().statusCode === 200;
    }).on('error', () => (request.ok ??= false));
  }, REQUEST_EVERY_MS);
  scope.teardown(() => clearInterval(timer));
  return requests;
}

/** When the first of the good requests that have followed the last failure was sent, and how long they span. */
function goodStretch(requests, fromMs) {
  const pending = requests.findIndex(({ ok }) => ok === null);
  const settled = pending === -1 ? requests : requests.slice(0, pending);
  const good = settled.slice(settled.findLastIndex(({ ok }) => !ok) + 1);
  if (good.length === 0) return null;
  const sinceMs = Math.max(fromMs, good[0].atMs);
  return { sinceMs, forMs: good.at(-1).atMs - sinceMs };
}

/** The time from now until the service began to serve steadily, or null if it has not begun to within `patienceMs`. */
async function awaitRecovery(requests, patienceMs) {
  const fromMs = performance.now();
  for (;;) {
    await delay(REQUEST_EVERY_MS);
    const stretch = goodStretch(requests, fromMs);
    if (stretch?.forMs >= STEADY_MS) return stretch.sinceMs - fromMs;
    if (!stretch && performance.now() - fromMs > patienceMs) return null;
  }
}

/** One fault under one tool, seen only through requests, the service's own list of starts, and the pager. */
export function runTrial(fault, tool, inTurn) {
  return withScope(async (scope) => {
    const stage = await inTurn(() => createStage(scope, tool, fault.workMs ?? 0));
    const { site } = stage;
    await delay(fault.healthyMs ?? HEALTHY_MS);

    const [startsBefore, pagesBefore] = [site.starts('api').length, site.hook.pages().length];
    const requests = startClient(scope, stage.url);
    await fault.inflict(stage);
    const recoveryMs = await awaitRecovery(requests, fault.patienceMs ?? PATIENCE_MS);
    return {
      recoveryMs,
      needless: Math.max(0, site.starts('api').length - startsBefore - fault.startsNeeded),
      failed: requests.filter(({ ok }) => ok === false).length,
      pages: site.hook.pages().slice(pagesBefore),
    };
  });
}
