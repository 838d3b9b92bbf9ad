import t from 'tap';
import { assemble } from '../../../dist/app/assemble.js';
import { loadSettings } from '../../../dist/app/settings.js';
import { Daemon } from '../../../dist/daemon/daemon.js';
import { createSite } from '../../rigs/daemon.js';

t.test("a feature's notice is redacted, and sent once however often it is given", async (t) => {
  const site = await createSite(t);
  site.configure({ notify: { chat: { webhook: site.hook.url, takes: 'fix-ready' } }, targets: { api: {} } });
  const incident = { id: '7', title: 'api exited', target: 'api', class: 'crash', reason: 'exited' };
  const notice = { kind: 'fix-ready', key: 'one', incident, summary: 'A fix: token=hunter2\u001b[0m', next: 'show 7' };
  for (const more of [{ kind: 'investigated' }, { key: 'drill', incident: { ...incident, drill: true } }]) {
    const daemon = await Daemon.start(assemble, async () => loadSettings(site.file, {}), 'silent');
    const { paging } = daemon.parts.peers;
    for (const each of [notice, notice, { ...notice, ...more }]) paging.notice(each);
    t.match(await paging.reach('chat'), { ok: true });
    await daemon.shutdown();
    await daemon.closed;
  }
  t.match(site.hook.messages, {
    length: 1,
    0: { type: 'notice', notice: 'fix-ready', summary: /^A fix: token=\[redacted\]$/, next: /^remedyd show 7 -c / },
  });
});
