import { randomBytes } from 'node:crypto';
import t from 'tap';
import { startDocker } from '../../rigs/docker.js';
import { outerCpus } from '../../rigs/strain.js';
import { containerSite, healed, stepsOf } from '../../rungs/docker/containers.js';

t.setTimeout(800_000);
const engine = await startDocker(t);
const test = (name, body) => t.test(name, { skip: !engine }, body);
const CPU = outerCpus().at(-1);
engine?.outweighMachine();

/**
 * The engine has a network of its own, so a request is a file, and its removal is the answer. Each answer takes some
 * 50 ms of CPU, and serves only the requests that were there before, so that a late one does not pass the next probe.
 */
const SERVICE = `trap "exit 0" TERM; rm -f /site/hang; until [ -e /site/hang ]; do
  set -- /site/request.*
  if [ -e "$1" ]; then head -c 12000000 /dev/zero | md5sum > /dev/null; rm -f "$@"; else sleep 0.05; fi
done; sleep 600 & wait`;
/** Only the interval is short of the default, to save time. */
const PROBE = { exec: 'f=$(mktemp request.XXXXXX) && while [ -e $f ]; do sleep 0.05; done', every: '500ms' };
const CHECK = { health: `cd /site; ${PROBE.exec}`, Healthcheck: { Timeout: 3e9, Retries: 2 } };
const HOG = 'until [ -e /site/go ]; do sleep 0.1; done; while :; do :; done';

const factsOf = ({ evidence }) => evidence.flatMap(({ lines }) => lines).join('\n');

/** Gives each container another id on its way to the daemon, which then finds no process of it, as with a remote engine. */
function disguise(proxy, containers) {
  const ids = containers.map(({ id }) => [id, randomBytes(32).toString('hex')]);
  proxy.rewrite = (chunk) => ids.reduce((text, [real, shown]) => text.replaceAll(real, shown), String(chunk));
  proxy.intercept = (_call, _response, request) => {
    request.url = ids.reduce((url, [real, shown]) => url.replaceAll(shown, real), request.url);
  };
}

/** `api` has the least weight on its CPU, where `batch` starts to spin once the file `go` exists. */
async function setUp(t, { visible, managed = false, ownCheck = false }) {
  const api = { docker: { container: 'api' }, ...(!ownCheck && { probe: PROBE }) };
  const targets = managed ? { api: { ...api, shed: { pause: ['batch'] } }, batch: 'batch' } : { api };
  const site = await containerSite(t, engine, { targets, useDefaults: true });
  const HostConfig = { Binds: [`${site.dir}:/site`], CpusetCpus: CPU };
  const containers = [
    await engine.run('api', { script: SERVICE, ...(ownCheck && CHECK), HostConfig: { ...HostConfig, CpuShares: 2 } }),
    await engine.run('batch', { script: HOG, HostConfig }),
  ];
  if (!visible) disguise(site.proxy, containers);
  await site.start();
  await site.target('api', { probe: 'passing' });
  return { site, api: containers[0], statistics: () => site.proxy.seen(/\/stats/).length };
}

for (const [how, visible] of [
  ['by its cgroup', true],
  ["by the engine's statistics", false],
]) {
  test(`${how}: a declared hog is paused, and its victim runs on`, async (t) => {
    const { site, statistics } = await setUp(t, { visible, managed: true });
    site.write('go');
    const incident = await site.incident({ class: 'contention', state: 'watching' });
    t.match(factsOf(incident), /the target batch uses \d+% of a core/);
    t.same([stepsOf(incident), site.restarts()], [['shed through docker'], 0]);
    t.equal(statistics() === 0, visible);
  });

  test(`${how}: a hog that is not declared pages, and nothing is touched`, async (t) => {
    const { site } = await setUp(t, { visible });
    site.write('go');
    await site.hook.page('external-load');
    t.match(factsOf(await site.incident({ class: 'external-load' })), /outside work is taking what it needs/);
    t.same(site.proxy.seen(/^POST/), []);
  });

  test(`${how}: a container that its own quota holds back is not restarted`, async (t) => {
    const { site, api } = await setUp(t, { visible });
    await api.update({ NanoCpus: 1e7 });
    t.match(factsOf(await site.incident({ class: 'ambiguous' })), /its CPU quota ran out/);
    t.same(site.proxy.seen(/^POST/), []);
  });

  test(`${how}: a container that hangs is restarted`, async (t) => {
    const { site } = await setUp(t, { visible });
    site.write('hang');
    const incident = await healed(site, 'api');
    t.same([incident.class, stepsOf(incident)], ['crash', ['restart through docker']]);
    t.match(factsOf(incident), visible ? /as in a deadlock/ : /0 of its threads ready to run/);
  });
}

test("a starved container's own health check times out, and the hog is paused", async (t) => {
  const { site } = await setUp(t, { visible: true, managed: true, ownCheck: true });
  site.write('go');
  const incident = await site.incident({ class: 'contention', state: 'watching' });
  t.match(incident.evidence[0].summary, /the health check fails/);
  t.same([stepsOf(incident), site.restarts()], [['shed through docker'], 0]);
});

test("a hung container's own health check times out, and it is restarted", async (t) => {
  const { site } = await setUp(t, { visible: true, ownCheck: true });
  site.write('hang');
  const incident = await healed(site, 'api');
  t.same([incident.class, stepsOf(incident)], ['crash', ['restart through docker']]);
});
