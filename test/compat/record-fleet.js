import { join } from 'node:path';
import { createSite } from '../rigs/daemon.js';
import { startNats } from '../rigs/nats.js';
import { dumpJetStream } from './jetstream.js';
import { saveSite, startAfterBoot, writeJson } from './releases.js';

// No witness ever answers, so a restart keeps its slot.
const configOf = (name) => `name: ${name}
listen: 127.0.0.1:0
url: https://${name}.example
nats: { url: '\${NATS_URL}' }
groups:
  web: { maxDisrupted: 3, caps: { max: 2, window: 20d }, slotTtl: 20d }
defaults:
  verify: { timeout: 20d }
targets:
  web: { group: web, exec: { restart: 'true' } }
  spare: { group: web, exec: { restart: 'true' } }
`;

/** Records two daemons that were killed while each held a slot: the state of the first, and what both keep in NATS. */
export async function recordFleet(scope, folder) {
  const nats = await startNats(scope);
  const sites = [];
  for (const name of ['a', 'b']) {
    const site = await createSite(scope);
    site.write('remedyd.yaml', configOf(name));
    await startAfterBoot(site, { NATS_URL: nats.url });
    await site.diagnose({ target: 'web', class: 'crash', source: 'monitor' });
    await site.incident({ state: 'verifying' });
    // Asking for the view makes a daemon report at once.
    await site.get('/fleet');
    sites.push(site);
  }
  const [a] = sites;
  const { groups, daemons } = await a.get('/fleet');
  const { name, url, targets, targetCount } = daemons[1];
  const { id, state, attempts } = await a.incident();
  for (const site of sites) await site.stop('SIGKILL');

  saveSite(a, folder);
  writeJson(join(folder, 'jetstream.json'), await dumpJetStream(await nats.connect()));
  writeJson(join(folder, 'expected.json'), {
    groups,
    peer: { name, url, targets, targetCount },
    incident: { id, state, attempts },
  });
}
