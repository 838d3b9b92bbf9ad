import t from 'tap';
import { delivered } from '../../daemon/orchestrator.js';
import { createSite } from '../../rigs/daemon.js';
import { ROUTING_KEY, startPagerDuty } from '../../rigs/paging-services.js';
import { startReceiver } from '../../rigs/receiver.js';

t.test('who is told what, and when', async (t) => {
  const site = await createSite(t);
  const [first, second, chat, pagerduty] = [
    site.hook,
    await startReceiver(t),
    await startReceiver(t),
    await startPagerDuty(t),
  ];
  const configure = (every) =>
    site.configure({
      notify: {
        first: { webhook: first.url, targets: ['web-*'], repeat: { every, times: 2 }, next: 'second' },
        second: { webhook: second.url, repeat: { times: 0 } },
        pagerduty: {
          pagerduty: ROUTING_KEY,
          url: pagerduty.url,
          targets: 'db',
          takes: ['pages', 'ambiguous'],
          next: 'second',
        },
        chat: { webhook: chat.url, takes: 'notices', classes: ['ambiguous', 'crash'] },
      },
      grouping: { min: 100 },
      targets: { 'web-*': {}, db: {}, api: { exec: { restart: 'true' } } },
    });
  const about = ({ messages }, target) => messages.filter(({ incident }) => incident.target === target);
  const load = (target, more) => site.diagnose({ target, class: 'external-load', source: 'monitor', ...more });
  const clear = { status: 'cleared', observedAt: Date.now() + 600_000 };
  configure('1h');
  await site.start();

  await t.test('a page repeats and is passed on, over a kill -9, unless it is acknowledged or held', async (t) => {
    for (const target of ['web-acked', 'web-held', 'web-open']) await load(target);
    await delivered(site);
    await site.api('POST', `/incidents/${about(first, 'web-acked')[0].incident.id}/acknowledge`);
    await site.api('POST', '/targets/web-held/hold', { for: '1h', why: 'known' });
    await site.stop('SIGKILL');
    configure('200ms');
    await site.start();

    const passed = await second.page();
    await delivered(site);
    const [page, ...repeats] = about(first, 'web-open');
    t.match(repeats, {
      length: 2,
      1: { repeats: page.id, summary: /^Still unacknowledged: /, acknowledge: /^remedyd ack / },
    });
    t.equal(new Set([page, ...repeats, passed].map(({ id }) => id)).size, 4);
    t.match(second.messages, { length: 1, 0: { repeats: page.id, summary: /unacknowledged on first.*web-open/ } });
    t.same(
      ['web-acked', 'web-held'].map((target) => about(first, target).filter(({ type }) => type === 'page').length),
      [1, 1],
    );

    await load('web-open', clear);
    t.same((await second.resolution()).resolves, [passed.id]);
    await delivered(site);
    t.same(
      about(first, 'web-open').at(-1).resolves,
      [page, ...repeats].map(({ id }) => id),
    );
  });

  await t.test('a page that is refused for good is not sent again, and is passed on at once', async (t) => {
    pagerduty.refuse = () => [400, {}, 'Invalid routing key'];
    await load('db');
    t.match(await site.until(() => about(second, 'db')[0]), { summary: /pagerduty did not take it/ });
    await delivered(site);
    const { channels } = await site.get('/channels');
    t.match(channels[2], { name: 'pagerduty', state: 'failing', permanent: true, failed: 1, dropped: 1, waiting: 0 });
    t.same(about(first, 'db'), []);
    pagerduty.refuse = () => null;
  });

  await t.test('notices go only to the channels that take them', async (t) => {
    await site.diagnose({ target: 'db', class: 'ambiguous', summary: 'slow, or not' });
    t.match(await site.until(() => about(chat, 'db')[0]), {
      type: 'notice',
      notice: 'ambiguous',
      evidence: ['slow, or not'],
    });
    const change = await site.until(() => pagerduty.taken[0]);
    t.same([change.event_action, pagerduty.breaches], [undefined, []], 'on PagerDuty it is a change event');

    const crash = { target: 'api', class: 'crash', source: 'monitor' };
    await site.diagnose(crash);
    await site.incident({ target: 'api', state: 'verifying' });
    await site.until(async () => (await site.diagnose({ ...crash, ...clear }), about(chat, 'api')[0]));
    await delivered(site);
    t.match(chat.messages, { length: 2, 1: { notice: 'recovered', summary: /^Recovered: api.*restart through exec/ } });
    t.notOk([...first.messages, ...second.messages].some(({ type }) => type === 'notice'));
  });

  await t.test('a pause puts repeats off until it ends', async (t) => {
    await site.api('POST', '/pause');
    await site.api('POST', '/targets/web-held/release');
    const repeats = () => about(first, 'web-held').filter(({ repeats }) => repeats);
    // Nothing marks a repeat that did not happen, so three of its intervals are let pass.
    const began = Date.now();
    await site.until(async () => (await delivered(site), Date.now() - began > 600));
    t.same(repeats(), []);
    await site.api('POST', '/resume');
    await site.until(() => about(second, 'web-held')[0]);
    t.equal(repeats().length, 2);
  });

  await t.test('a webhook that is gone is left alone until a reload, which loses no page', async (t) => {
    first.answer = () => [410];
    const before = first.requests.length;
    await load('web-gone');
    await site.until(() => about(second, 'web-gone')[0]);
    await load('web-later');
    await site.until(() => about(second, 'web-later')[0]);
    t.equal(first.requests.length, before + 1);
    first.answer = () => [200];
    await site.api('POST', '/reload');
    await delivered(site);
    t.ok(about(first, 'web-gone').length > 0 && about(first, 'web-later').length > 0);
  });
});
