import t from 'tap';
import { toDeployAlone } from '../../../dist/repair/code-fix/obstacles.js';

/** Why a fix that has just passed its checks stays `ready`, in a daemon where this has happened meanwhile. */
function reasonWhen({ status, target, config, redeploy, incidents = [['1', {}]] }) {
  const host = {
    settings: () => ({
      skills: { policy: { skills: new Map([['redeploy', { permission: 'automatic', ...redeploy }]]) } },
      targets: new Map([['api', { process: {}, ...config }]]),
    }),
    control: { status: () => ({ storm: null, ...status }), target: () => ({ ...target }) },
    loop: { state: { incidents: new Map(incidents) } },
  };
  return toDeployAlone(host, { incident: '1', target: 'api' })?.reason ?? null;
}

t.test('a fix goes live unasked only where nothing holds it back', async (t) => {
  const cases = [
    [null, {}],
    ['all-paused', { status: { paused: { actor: 'admin' } } }],
    ['storm', { status: { storm: {} } }],
    ['on-hold', { target: { hold: { actor: 'admin' } } }],
    ['stopped', { target: { intent: { intent: 'stopped' } } }],
    ['dry-run', { target: { mode: 'dry-run' } }],
    ['needs-approval', { config: { mode: 'ask' } }],
    ['needs-approval', { redeploy: { rate: { max: 1 } } }],
    ['not-supervised', { config: { process: null } }],
    ['incident-over', { incidents: [] }],
  ];
  for (const [reason, setup] of cases) t.equal(reasonWhen(setup), reason);
});
