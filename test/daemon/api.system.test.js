import t from 'tap';
import { conforms, running } from './orchestrator.js';

t.jobs = 2;

const ids = ({ incidents }) => incidents.map(({ id }) => id);

t.test('open and closed incidents are one list, newest first, paged and filtered', async (t) => {
  const names = ['a', 'b', 'c', 'd'];
  const site = await running(t, {
    defaults: { verify: { watch: '1ms' } },
    storm: { enabled: false },
    targets: Object.fromEntries(names.map((name) => [name, {}])),
  });
  const all = [];
  for (const [target, closes] of [...'abacabadab'].map((name, n) => [name, ![3, 7, 8].includes(n)])) {
    const diagnosis = { target, class: 'external-load', summary: 'a busy neighbour' };
    const { incident: id } = await site.diagnose(diagnosis);
    all.unshift({ id, target, closes });
    if (!closes) continue;
    await site.diagnose({ ...diagnosis, status: 'cleared' });
    await site.incident({ id, state: 'resolved' });
  }

  async function walk(query, limit) {
    const found = [];
    for (let before = ''; before !== null;) {
      const page = await site.get(`/incidents?limit=${limit}${query}${before && `&before=${before}`}`);
      if (page.incidents.length > limit) t.fail(`a page is over its limit of ${limit}`);
      found.push(...ids(page));
      before = page.next;
    }
    return found;
  }

  const filters = {
    '': () => true,
    '&open=true': ({ closes }) => !closes,
    '&target=a': ({ target }) => target === 'a',
    '&target=a&open=true': ({ target, closes }) => target === 'a' && !closes,
    '&target=nobody': () => false,
  };
  for (const when of ['at first', 'after kill -9']) {
    for (const [query, keep] of Object.entries(filters)) {
      const wanted = ids({ incidents: all.filter(keep) });
      for (const limit of [1, 3, 10]) t.same(await walk(query, limit), wanted, `${when}: limit=${limit}${query}`);
    }
    conforms(t, 'incident', await site.incidents());
    for (const { id } of all.slice(0, 2)) {
      const detail = await site.get(`/incidents/${id}`);
      t.match(detail, { id, evidence: [{ summary: 'a busy neighbour' }], timeline: [{ reason: 'diagnosed' }] });
      t.hasOwnProp(detail, 'investigation');
    }
    if (when !== 'at first') break;
    await site.stop('SIGKILL');
    await site.start();
  }
});

t.test('a bad request is answered with its cause', async (t) => {
  const site = await running(t, { targets: { site: {} } });
  const cases = [
    ['GET', '/unheard-of', 404, 'unknown-route'],
    ['GET', '/targets/sight', 404, 'unknown-target', /"sight"/],
    ['GET', '/targets/constructor', 404, 'unknown-target'],
    ['POST', '/targets/sit/restart', 404, 'unknown-target', /did you mean "site"/],
    ['GET', '/incidents/7', 404, 'unknown-incident'],
    ['GET', '/incidents/seven', 404, 'unknown-incident'],
    ['POST', '/incidents/7/approve', 404, 'unknown-incident'],
    ['GET', '/diagnoses', 405, 'wrong-method', /POST/],
    ['GET', '/shutdown', 405, 'wrong-method', /POST/],
    ['DELETE', '/incidents/7', 405, 'wrong-method', /GET/],
    ['GET', '/incidents?limit=0', 400, 'invalid', /limit/],
    ['GET', '/incidents?limit=501', 400, 'invalid', /limit/],
    ['GET', '/incidents?before=last', 400, 'invalid', /before/],
    ['GET', '/incidents?open=yes', 400, 'invalid', /open/],
    ['POST', '/shutdown?keep=1', 400, 'invalid', /keep: expected one of true, false/],
    ['GET', '/targets/%E0%A4', 400, 'invalid', /percent/],
    ['GET', '/targets/site/explain', 400, 'invalid', /class/],
    ['POST', '/targets/site/stop', 409, 'not-supervised'],
    ['POST', '/targets/site/restart', 409, 'no-rung'],
  ];
  for (const [method, path, status, reason, error = String] of cases) {
    t.match(await site.api(method, path), { status, body: { reason, error } }, `${method} ${path}`);
  }
  const huge = await site.api('POST', '/diagnoses', new Uint8Array(8 * 1024 * 1024));
  t.match(huge, { status: 413, body: { reason: 'too-large' } });
  const taken = await site.api('POST', '/diagnoses', '\uFEFF{"target": "site", "class": "ambiguous"}\r\n');
  t.match(taken, { status: 202, body: { incident: String, duplicate: false, stored: true } });
  t.match(await site.incident(), { id: taken.body.incident, source: 'anonymous' });
});
