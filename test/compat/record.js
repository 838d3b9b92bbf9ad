// Records what this version publishes and stores, as test/fixtures/releases/<version>. Run it once for each release.
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { createSite } from '../rigs/daemon.js';
import { recordChildren } from './record-children.js';
import { recordCodeFix } from './record-code-fix.js';
import { recordFleet } from './record-fleet.js';
import { readJson, RELEASES, ROOT, saveSite, startAfterBoot, VIEWER_TOKEN, writeJson } from './releases.js';
import { publicNames } from './surface.js';

const folder = join(RELEASES, readJson(ROOT, 'package.json').version);
const examples = join(ROOT, 'contracts/examples');
const save = (file, data, indent) => writeJson(join(folder, file), data, indent);

/** Leaves a daemon with something of every kind in its state, and gives the answers that must not change. */
async function work(site) {
  const yaml = readFileSync(new URL('remedyd.yaml', import.meta.url), 'utf8');
  const post = async (path, body) => {
    const answer = await site.api('POST', path, body);
    if (answer.status >= 300) throw new Error(`${path}: ${answer.body.error}`);
    return answer.body;
  };
  site.write('remedyd.yaml', yaml.replace('revision: two', 'revision: one'));
  await startAfterBoot(site);
  await site.until(async () => (await site.get('/targets/pinned/generations')).generations[0]?.verifiedAt);
  site.write('remedyd.yaml', yaml);
  await post('/reload');
  await site.incident({ target: 'pinned', state: 'resolved' });
  await post('/targets/pinned/rollback');
  await site.incident(({ title, state }) => /rolled back/.test(title) && state === 'resolved');
  await post('/targets/stopped/stop');
  await post('/targets/held/hold', { why: 'a migration' });

  const { incident: loop } = await site.hook.page('cap-reached');
  await post(`/incidents/${loop.id}/acknowledge`);
  await site.until(async () => (await site.get(`/incidents/${loop.id}`)).investigation?.cause);

  const { incident: drift } = await site.diagnose({ target: 'shop', class: 'ambiguous', summary: 'orders fail' });
  await post('/targets/shop/samples', {
    route: 'POST /orders',
    samples: [{ body: { amount: 5 } }, { body: { amount: '7.5' }, status: 500 }],
  });
  await post(`/incidents/${drift}/transforms`, { route: 'POST /orders' });
  const { proposals } = await site.until(async () => {
    const list = await site.get('/transforms');
    return list.proposals[0]?.state === 'ready' && list;
  });
  await post('/checks/behaviour/run');
  const session = await post('/sessions', { token: VIEWER_TOKEN });

  await site.until(async () => (await site.get('/status')).undeliveredPages === 0);
  site.hook.answer = () => [503];
  await site.diagnose({ id: 'd-1', source: 'orchestrator', target: 'asking', class: 'crash' });
  await site.until(() => site.hook.requests.some(({ body }) => body.reason === 'needs-approval'));
  await post('/skills/tidy/run', { target: 'store' });
  await site.until(() => site.read('tidy.steps').includes('verify'));

  const answers = {};
  for (const { id, target } of await site.incidents()) {
    const {
      title,
      class: cause,
      attempts,
      evidence,
      acknowledged,
      plan,
      investigation,
    } = await site.get(`/incidents/${id}`);
    const kept = {
      title,
      class: cause,
      attempts,
      evidence,
      acknowledged,
      plan,
      ...(target === 'looping' && { investigation }),
    };
    if (target !== 'store') answers[`/incidents/${id}`] = kept;
  }
  for (const path of ['/targets/pinned/generations', `/transforms/${proposals[0].id}`, '/checks'])
    answers[path] = await site.get(path);
  return { answers, session };
}

function recordContracts(site) {
  save('names.json', publicNames());
  for (const file of readdirSync(join(ROOT, 'contracts')).filter((name) => name.endsWith('.json'))) {
    save(`contracts/${file}`, readJson(ROOT, 'contracts', file), 0);
  }
  const valid = (contract) =>
    readdirSync(join(examples, contract, 'valid')).map((file) => readJson(examples, contract, 'valid', file));
  const messages = Object.fromEntries(
    readdirSync(examples)
      .filter((name) => name !== 'config')
      .map((name) => [name, valid(name)]),
  );
  save('messages.json', {
    ...messages,
    page: [...messages.page, ...site.hook.messages.map((page) => ({ ...page, next: page.next.replace(/ -c .*/, '') }))],
  });
  cpSync(join(examples, 'config/valid'), join(folder, 'configurations'), { recursive: true });
}

async function recordRelease(scope) {
  const site = await createSite(scope);
  const expected = await work(site);
  await site.stop('SIGKILL');
  mkdirSync(join(folder, 'contracts'));
  save('expected.json', expected);
  saveSite(site, folder);
  recordContracts(site);
}

// What is on record is never replaced. To add a part to an earlier release, run this in a build of that release.
const missing = [
  [folder, recordRelease],
  [join(folder, 'children'), recordChildren],
  [join(folder, 'code-fix'), recordCodeFix],
  [join(folder, 'fleet'), recordFleet],
].filter(([part]) => !existsSync(part));

if (missing.length === 0) {
  console.error(`${folder} exists, and a release is never recorded again: raise the version in package.json`);
  process.exit(1);
}
for (const [part, record] of missing) {
  const teardowns = [];
  mkdirSync(part);
  try {
    await record({ teardown: (work) => teardowns.push(work) }, part);
    console.log(`Recorded ${part}`);
  } catch (error) {
    rmSync(part, { recursive: true, force: true });
    throw error;
  } finally {
    for (const teardown of teardowns) await teardown();
  }
}
