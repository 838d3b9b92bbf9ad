import { readFileSync } from 'node:fs';
import t from 'tap';
import { createSite } from '../rigs/daemon.js';
import { startNats } from '../rigs/nats.js';
import { freePort } from '../rigs/processes.js';
import { running, shell } from './children.js';

const dump = (name) => `env > ${name}.tmp; mv ${name}.tmp ${name}.env`;
const child = (name, more) => shell(name, `${dump(name)}; exec sleep 600`, more);

t.test("the daemon's credentials reach only the target that names them", async (t) => {
  const site = await createSite(t);
  const nats = await startNats(t);
  if (!nats) return;
  const credentials = {
    PAGER: site.hook.url,
    PAGER_AGAIN: site.hook.url,
    BROKER: nats.url.replace('//', '//rowan-48-NatsToken@'),
    FOR_CI: 'elder-59-ApiToken-0123456789abcdef0123',
    FORGE: 'hazel-61-GithubToken',
    BRAIN: 'birch-72-ModelKey',
  };
  const proxy = { listen: `127.0.0.1:${await freePort()}`, upstream: `http://127.0.0.1:${await freePort()}` };
  const config = {
    nats: { url: '${BROKER}' },
    notify: { pager: { webhook: '${PAGER}' } },
    tokens: { ci: { token: '${FOR_CI}', roles: 'viewer' } },
    repair: {
      investigation: { perDay: 0 },
      github: { token: '${FORGE}' },
      models: [{ provider: 'openai', model: 'any', url: proxy.upstream, apiKey: '${BRAIN}' }],
    },
    skills: { mend: { remediate: dump('skill'), safety: 'safe' } },
    targets: {
      api: { ...child('api'), probe: { exec: dump('probe') }, proxy },
      bare: {
        ...child('bare', { inheritEnv: false, env: { TEST_SITE: site.dir } }),
        probe: { exec: dump('bare-probe') },
      },
      named: child('named', { env: { PAGER: '${PAGER}' } }),
      db: { exec: { restart: dump('exec') } },
      backup: { job: { schedule: '* * * * * *', command: dump('job') } },
    },
  };
  site.configure(config);
  await site.start({ env: { ...credentials, REGION: 'north' } });
  await site.diagnose({ target: 'db', class: 'crash' });
  await running(site, 'api');
  t.match(await site.cli('skill', 'run', 'mend', 'named'), { code: 0 });

  const held = (text) =>
    [...Object.keys(credentials), 'REGION'].filter((name) =>
      text.split(/[\n\0]/).some((line) => line.startsWith(`${name}=`)),
    );
  const seenBy = async (name) => held(await site.until(() => site.read(`${name}.env`)));
  for (const name of ['api', 'probe', 'exec', 'job', 'skill']) t.same(await seenBy(name), ['REGION'], name);
  for (const name of ['bare', 'bare-probe']) t.same(await seenBy(name), [], name);
  t.same(await seenBy('named'), ['PAGER', 'REGION']);
  if (process.platform === 'linux') {
    const { pid } = await site.target('api.proxy');
    t.same(held(readFileSync(`/proc/${pid}/environ`, 'utf8')), ['REGION'], 'the proxy');
  }

  site.configure({ ...config, targets: { ...config.targets, late: child('late') } });
  t.match(await site.cli('reload'), { code: 0 }, 'a reload still reads them');
  t.same(await seenBy('late'), ['REGION']);
  await site.diagnose({ target: 'late', class: 'external-load' });
  await site.hook.page('external-load');
});
