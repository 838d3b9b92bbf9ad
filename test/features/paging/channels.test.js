import t from 'tap';
import { delivered } from '../../daemon/orchestrator.js';
import { startAlertSink } from '../../rigs/alert-sink.js';
import { createSite } from '../../rigs/daemon.js';
import { ROUTING_KEY, SECRET, startMonitor, startServices } from '../../rigs/paging-services.js';

const MARKUP = '<!channel> <@U1> <https://example.com|here> *bold* & \u001b[31mred\u001b[0m';
const load = (target, more) => ({ target, class: 'external-load', source: 'monitor', ...more });
const cleared = (target) => load(target, { status: 'cleared', observedAt: Date.now() + 60_000 });

t.test('every kind of channel, behind one daemon', async (t) => {
  const site = await createSite(t);
  const sink = await startAlertSink(t, site);
  if (!sink) return;
  const services = await startServices(t);
  const { pagerduty, slack, ntfy, signed } = services;
  const monitor = await startMonitor(t);
  site.configure({
    notify: { ...services.notify, alerts: { alertmanager: sink.url, resend: '1s', labels: { team: 'platform' } } },
    heartbeat: { url: monitor.url, every: '500ms' },
    drills: { enabled: true },
    targets: { site: {}, quiet: {}, loud: {} },
  });
  await site.start();
  const channel = async (name) => (await site.get('/channels')).channels.find((each) => each.name === name);
  await site.diagnose(load('site', { summary: MARKUP }));

  await t.test('a page reaches each, and its evidence stays text', async (t) => {
    await delivered(site);
    const [page] = signed.taken;
    t.match(page, { type: 'page', url: `${site.url}/#/incidents/${page.incident.id}`, next: /^remedyd ack \d+ -c / });
    t.notOk(page.group);
    t.match(pagerduty.taken, [
      { event_action: 'trigger', payload: { summary: page.summary, severity: 'critical', component: 'site' } },
    ]);
    t.match(slack.taken[0].text, '&lt;!channel&gt; &lt;@U1&gt; &lt;https://example.com|here&gt; *bold* &amp; red');
    t.match(ntfy.taken, [{ priority: 5, click: page.url, message: page.next }]);
    t.match(await sink.firing(), [{ labels: { target: 'site', team: 'platform' }, generatorURL: page.url }]);
    t.notMatch(JSON.stringify([slack.taken, ntfy.taken, pagerduty.taken]), /u001b/);
  });

  await t.test('Alertmanager is told again after both it and the daemon have restarted, and no other is', async (t) => {
    const [{ fingerprint }] = await sink.firing();
    await site.stop();
    await sink.restart();
    t.same(await sink.firing(), []);
    await site.start();
    const first = await site.until(async () => (await sink.firing())[0]);
    t.equal(first.fingerprint, fingerprint);
    await site.until(async () => (await sink.firing())[0].endsAt > first.endsAt);
    t.same(
      [pagerduty, slack, ntfy, signed].map(({ taken }) => taken.length),
      [1, 1, 1, 1],
    );
  });

  await t.test('PagerDuty follows the acknowledgement, and each gets the resolution', async (t) => {
    await site.api('POST', `/incidents/${signed.taken[0].incident.id}/acknowledge`);
    await site.diagnose(cleared('site'));
    await site.until(() => signed.taken.length === 2);
    await delivered(site);
    const [{ dedup_key }] = pagerduty.taken;
    t.match(
      pagerduty.taken,
      ['trigger', 'acknowledge', 'resolve'].map((event_action) => ({ event_action, dedup_key })),
    );
    t.match(signed.taken[1], { type: 'resolved', resolves: [signed.taken[0].id] });
    t.match([slack.taken[1].text, ntfy.taken[1].message], [/Resolved: site/, /Resolved: site/]);
    t.same(await sink.firing(), []);
  });

  await t.test('a drill is a log line, unless it is to page: then each marks it', async (t) => {
    const hosted = [pagerduty, slack, ntfy, signed];
    const before = hosted.map(({ taken }) => taken.length);
    await site.api('POST', '/targets/quiet/drill', { class: 'external-load' });
    await site.logged(/^PAGE \[DRILL\].*quiet/);
    await site.api('POST', '/targets/loud/drill', { class: 'external-load', page: true });
    await delivered(site);
    for (const [at, { taken }] of hosted.entries()) {
      t.match(
        taken.slice(before[at]).map((body) => JSON.stringify(body)),
        { length: 1, 0: /\[DRILL\].*loud/ },
      );
    }
    t.match(await sink.firing(), { length: 1, 0: { labels: { drill: 'true', target: 'loud' } } });
  });

  await t.test('notify test tries each, and a refusal shows until the channel takes a message', async (t) => {
    slack.refuse = () => [404, {}, 'channel_not_found \u001b[2J'];
    const tried = await site.cli('notify', 'test');
    t.match(tried, {
      code: 1,
      stdout: /slack +FAILED +HTTP 404: channel_not_found\n/,
      stderr: /did not reach slack\n/,
    });
    t.equal(tried.stdout.match(/ ok /g).length, 4);
    t.match(pagerduty.taken.slice(-2), [{ payload: { severity: 'info' } }, { event_action: 'resolve' }]);
    t.equal((await sink.firing('RemedydTest')).length, 1);
    t.match(await channel('slack'), { kind: 'slack', state: 'failing', permanent: true, failed: 1 });
    t.match(await site.cli('notify', 'status'), { code: 0, stdout: /slack is failing since .*channel_not_found/ });

    slack.refuse = () => null;
    t.match(await site.api('POST', '/channels/test', { channel: 'slack' }), {
      body: { ok: true, results: { length: 1 } },
    });
    t.match(await channel('slack'), { state: 'ok', error: null });
    t.match(await site.api('POST', '/channels/test', { channel: 'slak' }), {
      status: 404,
      body: { error: /did you mean "slack"/ },
    });
    t.match(await site.api('POST', '/channels/test', { channel: 7 }), { status: 400 });
  });

  await t.test('the heartbeat goes on, and shows when it fails', async (t) => {
    await site.until(() => monitor.taken.length > 2);
    monitor.refuse = () => [500];
    const heartbeat = await site.until(async () => {
      const { heartbeat } = await site.get('/channels');
      return heartbeat.state === 'failing' && heartbeat;
    });
    t.match(heartbeat.error, /HTTP 500/);
  });

  t.same(services.breaches(), []);
  const shown = JSON.stringify([site.logs, await site.get('/channels')]);
  t.same(
    [ROUTING_KEY, SECRET.slice(6), 'tk_for_tests', slack.url].filter((secret) => shown.includes(secret)),
    [],
  );
});
