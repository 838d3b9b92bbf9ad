import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { Webhook } from 'standardwebhooks';

export const ROUTING_KEY = 'R0123456789abcdef0123456789abcde';
export const SECRET = `whsec_${Buffer.alloc(32, 'signing key').toString('base64')}`;

/**
 * A local stand-in for a hosted service. `judge` gives the rule that a request breaks, which is then refused and kept in
 * `breaches`. `refuse` may be replaced to give `[status, headers, body]`. What was accepted is in `taken`.
 */
async function startService(t, { path, status, judge, rate }) {
  const service = { requests: 0, taken: [], breaches: [], refuse: () => null };
  let [allowance, countedAt] = [rate?.burst, performance.now()];
  const overRate = () => {
    const now = performance.now();
    allowance = Math.min(allowance + (now - countedAt) / rate.everyMs, rate.burst) - 1;
    countedAt = now;
    return allowance < 0;
  };
  const server = createServer(async (request, response) => {
    const raw = await text(request).catch(() => null);
    if (raw === null) return;
    service.requests++;
    const body = JSON.parse(raw || '{}');
    const breach = rate && overRate() ? 'over the rate limit' : judge(body, request, raw);
    const refusal = breach ? [400, {}, breach] : service.refuse(body);
    if (breach) service.breaches.push(breach);
    if (!refusal) service.taken.push(body);
    response.writeHead(refusal?.[0] ?? status, refusal?.[1]).end(refusal?.[2] ?? 'ok');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => server.close().closeAllConnections());
  service.url = `http://127.0.0.1:${server.address().port}${path}`;
  return service;
}

const firstBroken = (rules) => Object.entries(rules).find(([, holds]) => !holds)?.[0];
const within = (value, max) => typeof value === 'string' && value.length > 0 && value.length <= max;

export function startPagerDuty(t) {
  const judge = ({ routing_key, event_action: action, dedup_key, payload }, { url }, raw) => {
    const change = url === '/v2/change/enqueue';
    return firstBroken({
      path: change || url === '/v2/enqueue',
      routing_key: routing_key === ROUTING_KEY,
      size: Buffer.byteLength(raw) <= 512_000,
      event_action: change || ['trigger', 'acknowledge', 'resolve'].includes(action),
      dedup_key: change || within(dedup_key, 255),
      summary: (!change && action !== 'trigger') || (within(payload?.summary, 1024) && within(payload.source, 255)),
      severity: action !== 'trigger' || ['critical', 'error', 'warning', 'info'].includes(payload?.severity),
    });
  };
  return startService(t, { path: '/v2/enqueue', status: 202, judge, rate: { burst: 120, everyMs: 500 } });
}

export function startSlack(t) {
  const judge = ({ text, mrkdwn, link_names }) =>
    firstBroken({
      length: within(text, 3000),
      'a mention or a link': !/[<>]/.test(text) && !link_names,
      'a bare or cut entity': !/&(?!amp;|lt;|gt;)/.test(text),
      formatting: mrkdwn === false,
    });
  // One a second, and a short burst is tolerated.
  return startService(t, { path: '/services/T0/B0/hook', status: 200, judge, rate: { burst: 3, everyMs: 1000 } });
}

export function startNtfy(t, token) {
  const judge = ({ topic, priority, markdown }, { url, headers }, raw) =>
    firstBroken({
      'JSON goes to the root': url === '/',
      topic: topic === 'on-call',
      size: Buffer.byteLength(raw) <= 4096,
      priority: [1, 2, 3, 4, 5].includes(priority),
      formatting: !markdown,
      token: !token || headers.authorization === `Bearer ${token}`,
    });
  return startService(t, { path: '/on-call', status: 200, judge, rate: { burst: 60, everyMs: 5000 } });
}

export function startSignedWebhook(t) {
  const judge = (_, { headers }, raw) => {
    try {
      new Webhook(SECRET).verify(raw, headers);
      return firstBroken({ size: Buffer.byteLength(raw) <= 20_000 });
    } catch (error) {
      return error.message;
    }
  };
  return startService(t, { path: '/signed', status: 204, judge });
}

export const startMonitor = (t) => startService(t, { path: '/ping', status: 200, judge: () => undefined });

/** One of each hosted service, and the `notify` section that leads to them, with `more` in every channel. */
export async function startServices(t, more = {}) {
  const services = {
    pagerduty: await startPagerDuty(t),
    slack: await startSlack(t),
    ntfy: await startNtfy(t, 'tk_for_tests'),
    signed: await startSignedWebhook(t),
  };
  const retired = `whsec_${Buffer.alloc(24, 'old').toString('base64')}`;
  const notify = {
    pagerduty: { pagerduty: ROUTING_KEY, url: services.pagerduty.url, ...more },
    slack: { slack: services.slack.url, ...more },
    ntfy: { ntfy: services.ntfy.url, token: 'tk_for_tests', ...more },
    signed: { webhook: services.signed.url, secret: [retired, SECRET], ...more },
  };
  return { ...services, notify, breaches: () => Object.values(services).flatMap(({ breaches }) => breaches) };
}
