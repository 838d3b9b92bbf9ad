import { fileURLToPath } from 'node:url';
import t from 'tap';
import { createSite } from '../rigs/daemon.js';
import { allPages, outcomes } from './children.js';

const module = fileURLToPath(new URL('failing-actuator.js', import.meta.url));
const WORDS = 'GET /warm-up: 403 Forbidden, permission denied (EACCES)';
const routes = { crash: ['restart', 'redeploy'] };

t.test('a denial is told by a code, and never by what was printed', async (t) => {
  const site = await createSite(t);
  const ending = (code) => ({ exec: { restart: `echo '${WORDS}' >&2; exit ${code}`, redeploy: 'true' }, routes });
  const throwing = (fields) => ({ custom: { failing: { message: WORDS, kind: 'permanent', ...fields } }, routes });
  const failed = {
    printed: ending(1),
    said: throwing({ status: 500 }),
    skilled: { routes: { crash: ['mend', 'redeploy'] }, exec: { redeploy: 'true' } },
  };
  const denied = {
    noperm: ending(77),
    noexec: ending(126),
    coded: throwing({ code: 'EPERM' }),
    http: throwing({ status: 403 }),
  };
  site.configure({
    actuators: { failing: { module } },
    skills: { mend: { remediate: `echo '${WORDS}' >&2; exit 1`, safety: 'safe' } },
    policy: { skills: { mend: 'automatic' } },
    targets: { ...failed, ...denied },
  });
  await site.start();
  for (const target of Object.keys({ ...failed, ...denied })) await site.diagnose({ target, class: 'crash' });

  for (const target of Object.keys(denied)) {
    const incident = await site.incident({ target, state: 'escalated' });
    t.same([incident.reason, outcomes(incident)], ['permission-denied', ['restart failed']], target);
  }
  for (const target of Object.keys(failed)) {
    const { attempts } = await site.incident((each) => each.target === target && each.attempts.length > 1);
    t.match(attempts, [{ outcome: 'failed', detail: /Forbidden/ }, { action: 'redeploy' }], target);
  }
  const paged = (await allPages(site)).filter(({ reason }) => reason === 'permission-denied');
  t.same(
    paged.filter(({ incident }) => incident.target in failed),
    [],
  );
});
