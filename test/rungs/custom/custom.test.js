import { fileURLToPath } from 'node:url';
import t from 'tap';
import { loadCustomActuator } from '../../../dist/rungs/custom/actuator.js';
import { createSite } from '../../rigs/daemon.js';
import { conformance } from '../conformance.js';

t.test("conformance of a user's module", async (t) => {
  const site = await createSite(t);
  const module = fileURLToPath(new URL('custom-module.js', import.meta.url));
  const can = ['restart', 'redeploy'];
  const fault = (name, detail) => (t) => {
    site.write('app.fault', name);
    t.teardown(() => site.remove('app.fault'));
    return { detail, begun: () => site.read('app.hung') };
  };
  await conformance(t, {
    actuator: await loadCustomActuator('mine', { module, options: { folder: site.dir } }, {}),
    target: { name: 'app', custom: new Map([['mine', { can }]]) },
    capabilities: can,
    instance: () => site.starts('app').length,
    hang: fault('hang'),
    faults: {
      transient: fault('transient', /says transient/),
      permanent: fault('permanent', /says permanent/),
      uncertain: fault('uncertain', /says uncertain/),
      unknown: fault('bug', /a bug in the module/),
    },
  });
});
