import { heading, measured, say } from '../demo/narrator.js';

const FAILURES = 5;

function expect(holds, what) {
  if (!holds) throw new Error(`expected that ${what}`);
}

async function shows(stage, status, path, body) {
  const answer = await stage.ask(path, body);
  measured(`${body ? `POST ${path} ${JSON.stringify(body)}` : `GET ${path}`} -> ${answer}`);
  expect(answer.startsWith(status), `${path} answers ${status}`);
}

/** Sends a failing request a few times, and gives the incident that remedyd opens for its route. */
async function fail(stage, path, body) {
  await shows(stage, '500', path, body);
  for (let sent = 1; sent < FAILURES; sent++) await stage.ask(path, body);
  const [route] = path.split('?');
  const incident = await stage.until(`${route} has an incident`, async () =>
    (await stage.get('incidents')).incidents.find(({ key }) => key?.endsWith(route)),
  );
  measured(`incident ${incident.id}: ${incident.title}`);
  return incident;
}

async function changedPayload(stage) {
  heading('1. A partner renames one field and retypes another');
  say('Orders used to carry customerId and a number. Now they carry customer_id and a string, and no restart helps.');
  await shows(stage, '200', '/orders', { customerId: 'ada', amount: 12.5 });
  const drifted = { customer_id: 'ada', amount: '12.50' };
  const incident = await fail(stage, '/orders', drifted);

  console.log();
  say('From redacted samples remedyd derives a transform, replays it, and patches the handler in a clone of its own.');
  const { id, fingerprint, patch } = await stage.until('a transform is ready', async () =>
    (await stage.get(`incidents/${incident.id}/transforms`)).proposals.find(({ state }) => state === 'ready'),
  );
  await stage.remedyd('transform', 'show', id);
  say('A reviewer approves what they have read. With a GitHub repository mapped, the branch also gets a pull request.');
  const prints = ['--candidate', fingerprint.slice(0, 16), '--patch', patch.fingerprint.slice(0, 16)];
  await stage.remedyd('transform', 'approve', id, ...prints);
  const { branch } = (await stage.get(`transforms/${id}`)).delivery;
  measured(`the remote has ${branch}: ${stage.git('origin.git', 'diff', '--shortstat', 'main', branch)}`);

  console.log();
  say('The team merges it and deploys as usual.');
  stage.git('origin.git', 'update-ref', 'refs/heads/main', branch);
  stage.git('shop', 'pull', '--ff-only', 'origin', 'main');
  await stage.remedyd('restart', 'shop');
  await shows(stage, '200', '/orders', drifted);
}

async function codeBug(stage) {
  heading('2. A bug in the code');
  say('A coupon that the shop does not know makes it throw.');
  const path = '/price?coupon=EXPIRED';
  await shows(stage, '200', '/price?coupon=SPRING');
  const { id: incident } = await fail(stage, path);
  const { cause } = await stage.until('it has been investigated', async () => {
    const { investigation } = await stage.get(`incidents/${incident}`);
    return investigation?.state === 'done' && investigation;
  });
  measured(`probable cause: ${cause?.summary}`);

  console.log();
  say(
    'A reviewer starts a fix. The agent, here a script, must first add a test that fails, and only then mend the code.',
  );
  await stage.remedyd('code-fix', 'start', incident, '--wait');
  const [{ id, fingerprint }] = (await stage.get('code-fixes')).fixes;
  say('Approved, it goes live as a new generation, from a folder of its own.');
  await stage.remedyd('code-fix', 'approve', id, fingerprint.slice(0, 12), '--wait');
  await shows(stage, '200', path);
  await stage.until('the incident is watched', async () => {
    await stage.ask(path);
    return (await stage.get(`incidents/${incident}`)).state === 'watching';
  });
  measured(`incident ${incident} is watched for 30 minutes`);
  expect(stage.git('shop', 'status', '--porcelain') === '', 'the checkout is untouched');
  measured('the checkout is untouched');
  console.log();
  await stage.remedyd('generations', 'shop');

  say('A rollback brings back the earlier generation, and with it the bug, so the same incident reopens.');
  await stage.remedyd('rollback', 'shop');
  await stage.until(
    'the fix is rolled back',
    async () => (await stage.get(`code-fixes/${id}`)).state === 'rolled-back',
  );
  await shows(stage, '500', path);
  await stage.until('the incident reopens', async () => {
    await stage.ask(path);
    return (await stage.get(`incidents/${incident}`)).timeline.some(({ reason }) => reason === 'did-not-hold');
  });
  measured(`code fix ${id} is rolled back, and incident ${incident} has reopened`);
}

export const STORIES = [changedPayload, codeBug];
