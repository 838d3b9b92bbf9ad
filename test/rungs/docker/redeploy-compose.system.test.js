import { execFile } from 'node:child_process';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import t from 'tap';
import { need } from '../../rigs/components.js';
import { startDocker } from '../../rigs/docker.js';
import { NEVER, redeployerAt, swapsIn } from './redeploy-rig.js';

const engine = await startDocker(t);
// TEST_COMPOSE names another Compose program to hold the same stories against.
const program = engine && (process.env.TEST_COMPOSE ?? (await need(t, 'compose')));
const test = (name, project, body) => program && t.test(name, async (t) => body(t, await bringUp(t, project)));
t.jobs = 2;
process.env.FROM_SHELL = 'passed on';

async function bringUp(t, project) {
  const dir = t.testdir();
  cpSync(new URL('../../fixtures/compose/shop', import.meta.url), dir, { recursive: true });
  const lib = join(dirname(program), '../lib');
  const env = { PATH: engine.path, HOME: dir, FROM_SHELL: 'passed on', PYTHONPATH: join(lib, 'python3/dist-packages') };
  const always = ['-H', `unix://${engine.socket}`, '-p', project, '-f', 'compose.yaml', '-f', 'compose.override.yaml'];
  const compose = async (...args) =>
    (await promisify(execFile)(program, [...always, ...args], { cwd: dir, env })).stdout;
  await compose('up', '-d');
  const selector = { kind: 'compose', project, service: 'web' };
  const declaration = { kind: 'compose', files: [], service: 'web' };
  const target = { name: project, docker: { selector, declaration, timeoutMs: 30_000 } };
  const state = join(dir, 'state');
  const redeployer = redeployerAt(engine.settings().endpoint, state);
  const filters = { label: [`com.docker.compose.project=${project}`] };
  return {
    compose,
    state,
    redeploy: () => redeployer.redeploy(target, null, NEVER),
    finish: (verb) => redeployer[verb](target),
    differences: async () => (await redeployer.compare(target, null)).differences,
    containers: async () =>
      Promise.all((await engine.docker.listContainers({ all: true, filters })).map(({ Id }) => engine.inspect(Id))),
    edit: (file, from, to) => writeFileSync(join(dir, file), readFileSync(join(dir, file), 'utf8').replace(from, to)),
  };
}

test('a redeploy makes what Compose made, and Compose takes it for its own', 'same', async (t, shop) => {
  const [made] = await shop.containers();
  t.strictSame(await shop.differences(), []);
  await engine.docker.getContainer(made.Id).update({ NanoCpus: 1e8 });
  t.strictSame(await shop.differences(), ['cpus']);

  await shop.redeploy();
  await shop.finish('commit');
  const [remade, ...others] = await shop.containers();
  t.strictSame(others, []);
  t.not(remade.Id, made.Id);
  const essence = ({ Name, Config, HostConfig, Mounts }) => ({
    Name,
    config: ['Cmd', 'User', 'WorkingDir', 'Labels', 'Healthcheck', 'StopSignal'].map((key) => Config[key]),
    host: ['NanoCpus', 'Memory', 'RestartPolicy', 'NetworkMode'].map((key) => HostConfig[key]),
    capabilities: HostConfig.CapAdd.map((name) => name.replace('CAP_', '')),
    env: Config.Env.toSorted(),
    volumes: Mounts.map((mount) => mount.Name),
  });
  t.strictSame(essence(remade), essence(made));
  t.ok(remade.NetworkSettings.Networks.same_inner.Aliases.includes('www'));

  await shop.compose('up', '-d');
  t.equal((await shop.compose('ps', '-a', '-q')).trim(), remade.Id, 'compose up has nothing to do');
});

test('the files are read afresh, so a compose up is not undone', 'fresh', async (t, shop) => {
  const [first] = await shop.containers();
  shop.edit('.env', 'world', 'moon');
  t.strictSame(await shop.differences(), ['env GREETING']);
  await shop.redeploy();
  await shop.finish('commit');
  shop.edit('compose.override.yaml', '9090', '9191');
  await shop.compose('up', '-d');
  t.strictSame(await shop.differences(), []);
  await shop.redeploy();
  await shop.finish('commit');
  const [last] = await shop.containers();
  t.equal(await engine.exec(last.Id, 'echo $GREETING $PORT'), 'hello the moon 9191');
  t.equal(last.Mounts[0].Name, first.Mounts[0].Name);
});

for (const verb of ['rollback', 'commit']) {
  for (const port of ['9090', '9191']) {
    const files = port === '9090' ? 'the same files' : 'changed files';
    test(`a ${verb} respects a compose up of ${files} during the trial`, `${verb}${port}`, async (t, shop) => {
      const [first] = await shop.containers();
      await shop.redeploy();
      shop.edit('compose.override.yaml', '9090', port);
      await shop.compose('up', '-d');
      const running = (await shop.containers()).filter(({ State }) => State.Running);
      await shop.finish(verb);
      const after = await shop.containers();
      t.equal(after.length, 1);
      t.strictSame(
        after.map(({ Id, Name, State, HostConfig }) => [Id, Name, State.Running, HostConfig.RestartPolicy.Name]),
        running.map(({ Id }) => [Id, first.Name, true, 'always']),
      );
      t.strictSame(await shop.differences(), []);
      t.strictSame(swapsIn(shop.state), []);
    });
  }
}
