import t from 'tap';
import { delivered } from '../../daemon/orchestrator.js';
import { createSite } from '../../rigs/daemon.js';
import { startReceiver } from '../../rigs/receiver.js';

t.test('open pages follow a change of channels', async (t) => {
  const site = await createSite(t);
  const [broken, mended, chat] = [site.hook, await startReceiver(t), await startReceiver(t)];
  broken.answer = () => [503];
  // Use is over this threshold on any filesystem.
  const disk = { path: '.', threshold: '0.1%', goal: '0.05%' };
  const configure = (notify, host = {}) => site.configure({ notify, targets: { open: {}, acked: {}, host } });
  const load = (target, more) => site.diagnose({ target, class: 'external-load', source: 'monitor', ...more });
  const told = ({ messages }) => messages.map(({ type, incident }) => `${type} ${incident.target}`);
  const reload = async (...config) => {
    configure(...config);
    await site.api('POST', '/reload');
    await delivered(site);
  };
  const both = { mended: { webhook: mended.url }, chat: { webhook: chat.url } };
  configure({ broken: { webhook: broken.url } });
  await site.start();
  await load('open');
  await site.api('POST', `/incidents/${(await load('acked')).incident}/acknowledge`);
  await site.until(() => broken.requests.some(({ body }) => body.incident.target === 'open'));

  await reload({ mended: both.mended });
  t.same(told(mended), ['page open'], 'what a broken channel never took goes to the one that replaces it');
  await site.stop('SIGKILL');
  configure(both);
  await site.start();
  await reload(both);
  t.same([told(mended), told(chat)], [['page open'], ['page open']], 'a restart does the same, and nothing is doubled');

  await load('open', { status: 'cleared', observedAt: Date.now() + 600_000 });
  await delivered(site);
  for (const { messages } of [mended, chat]) t.match(messages, { length: 2, 1: { resolves: [messages[0].id] } });

  await t.test('the page about a disk that is no longer watched is resolved', async (t) => {
    await reload(both, { disk });
    await site.until(() => told(chat).includes('page host'));
    await site.stop();
    configure(both);
    await site.start();
    t.ok(await site.until(() => told(chat).includes('resolved host')));
  });
});
