import t from 'tap';
import { delivered } from '../../daemon/orchestrator.js';
import { startAlertSink } from '../../rigs/alert-sink.js';
import { createSite } from '../../rigs/daemon.js';
import { startServices } from '../../rigs/paging-services.js';

const COUNT = 500;
const AT_ONCE = 20;
const LONG = '<長い & "text"> '.repeat(100);
const names = Array.from({ length: COUNT }, (_, at) => `worker-${'x'.repeat(50)}-${at}`);

t.test('500 related incidents are one page that fits on every channel, though one answers 429', async (t) => {
  const site = await createSite(t);
  const sink = await startAlertSink(t, site);
  if (!sink) return;
  const services = await startServices(t);
  const { pagerduty, slack, ntfy, signed } = services;
  site.configure({
    notify: { ...services.notify, alerts: { alertmanager: sink.url } },
    targets: { 'worker-*': { instances: { max: COUNT } } },
  });
  await site.start();
  // In batches, so that a stall of this process cannot open a gap at the start of the burst.
  let serial = 0;
  async function diagnose(targets, more) {
    const headers = {
      authorization: `Bearer ${site.read('.remedyd/token').trim()}`,
      'content-type': 'application/cloudevents-batch+json',
    };
    for (let at = 0; at < targets.length; at += AT_ONCE) {
      const events = targets.slice(at, at + AT_ONCE).map((target) => {
        const data = { target, class: 'external-load', ...more };
        return { specversion: '1.0', id: String(serial++), source: 'monitor', type: 'diagnosis', data };
      });
      const response = await fetch(`${site.url}/api/v1/diagnoses`, {
        method: 'POST',
        headers,
        body: JSON.stringify(events),
      });
      if (!response.ok) throw new Error(await response.text());
    }
  }
  const counts = () => [pagerduty, slack, ntfy, signed].map(({ taken }) => taken.length);

  slack.refuse = () => [429, { 'retry-after': '1' }, 'rate_limited'];
  await diagnose(names, { summary: LONG });
  await site.until(() => slack.requests > 0 && counts().join() === '1,0,1,1');
  const failing = await site.until(async () =>
    (await site.get('/channels')).channels.find(({ state }) => state === 'failing'),
  );
  t.match(failing, { name: 'slack', permanent: false, waiting: 1 });
  slack.refuse = () => null;
  await delivered(site);
  t.same(counts(), [1, 1, 1, 1]);
  t.match(signed.taken[0], { type: 'page', group: { count: COUNT }, summary: /^500 related external-load incidents/ });
  for (const text of [slack.taken[0].text, ntfy.taken[0].message])
    t.match(text, /and 4\d\d more\nNext: remedyd .*\nhttp/);
  t.match(await sink.firing(), { length: 1, 0: { annotations: { summary: /^500 related/ } } });

  const clear = { status: 'cleared', observedAt: Date.now() + 600_000 };
  await diagnose(names.slice(1), clear);
  await site.stop();
  await site.start();
  await delivered(site);
  t.same(counts(), [1, 1, 1, 1], 'the page stands while one of its incidents does');

  await diagnose(names.slice(0, 1), clear);
  await site.until(() => signed.taken.length > 1);
  await delivered(site);
  t.same(counts(), [2, 2, 2, 2]);
  t.match(signed.taken[1], { type: 'resolved', resolves: [signed.taken[0].id], summary: /all 500/ });
  t.match(pagerduty.taken[1], { event_action: 'resolve', dedup_key: pagerduty.taken[0].dedup_key });
  t.same(await sink.firing(), []);
  t.same(services.breaches(), []);
});
