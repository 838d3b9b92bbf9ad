import { once } from 'node:events';
import { createServer } from 'node:net';
import { createSite } from '../rigs/daemon.js';

export const defaultSite = async (t) => (await createSite(t)).useDefaults();
export const portOf = ({ probe }) => Number(new URL(probe.http).port);
export const reasonsOf = (pages) => pages.map(({ reason }) => reason);

/** The status that a client gets, or null if it gets none. */
export const statusAt = (url) =>
  fetch(url, { headers: { connection: 'close' }, signal: AbortSignal.timeout(10_000) }).then(
    async (response) => (await response.arrayBuffer(), response.status),
    () => null,
  );

export const serving = (site, { probe }) => site.until(async () => (await statusAt(probe.http)) === 200);

/** Listens on a port, as a database or a stranger would, and gives the function that ends that. */
export async function listenOn(t, port) {
  const server = createServer((socket) => socket.destroy());
  await once(server.listen(port, '127.0.0.1'), 'listening');
  t.teardown(() => server.close());
  return () => once(server.close(), 'close');
}

export const pageFor = (site, reason) =>
  site.until(() => site.hook.pages().find(({ reasons }) => reasons.includes(reason)));

/** Why and when the daemon began each attempt on the target's crash, by its own record. */
export async function attemptsOn(site, target) {
  const { timeline } = await site.incident({ target, class: 'crash' });
  return timeline.filter(({ state }) => state === 'acting').map(({ reason, at }) => ({ reason, at: Date.parse(at) }));
}
