import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DockerActuator } from '../../../dist/rungs/docker/actuator.js';
import { Keepers } from '../../../dist/sys/undo-keepers.js';
import { loadSettings } from '../../../dist/app/settings.js';
import { until } from '../../rigs/until.js';

export const never = new AbortController().signal;

/** A container that is healthy until `/run/ill` exists, which a restart clears. */
export const CHECKED = {
  health: 'if [ -e /run/ill ]; then echo no database; exit 1; fi',
  HostConfig: { Tmpfs: { '/run': '' } },
};

/** A container that exits with the code that is written to `/run/exit`. */
export const MORTAL = {
  script: 'trap "exit 0" TERM; trap : HUP; echo up; until [ -s /run/exit ]; do sleep 0.1; done; exit $(cat /run/exit)',
  HostConfig: { Tmpfs: { '/run': '' } },
};

export const sicken = (engine, name) => engine.exec(name, 'touch /run/ill');
export const crash = (engine, name, code) => engine.exec(name, `echo ${code} > /run/exit`);

export async function removeAll(engine) {
  const all = await engine.docker.listContainers({ all: true });
  await Promise.all(all.map(({ Id }) => engine.remove(Id).catch(() => null)));
}

/**
 * An actuator that reaches `engine` through a proxy of its own. `declared` holds the `targets` of a configuration, and
 * a string in it stands for the container of that name. The engine's containers are removed when the test ends.
 */
export async function createBench(t, engine, declared, { settings, ...rules } = {}) {
  const dir = mkdtempSync(join(tmpdir(), 'remedyd-'));
  const proxy = await engine.proxy(t, rules);
  const entries = Object.entries(declared).map(([name, target]) => [
    name,
    typeof target === 'string' ? { docker: { container: target } } : target,
  ]);
  const config = { docker: { socket: engine.socket }, targets: Object.fromEntries(entries) };
  writeFileSync(join(dir, 'remedyd.json'), JSON.stringify(config));
  const { targets } = loadSettings(join(dir, 'remedyd.json')).settings;
  const log = { debug() {}, info() {}, warn() {}, error() {} };
  const actuators = [];
  const reports = [];

  /** Another actuator on the same state, as after a restart of the daemon. */
  function another(changes) {
    const all = engine.settings({ endpoint: proxy.endpoint, ...settings, ...changes });
    actuators.push(new DockerActuator({ settings: all, stateDir: dir, log, targets: () => targets }));
    return actuators.at(-1);
  }

  t.teardown(async () => {
    await Promise.all(actuators.map((each) => each.close()));
    await Promise.all([...targets.keys()].map((name) => new Keepers(dir).disarm(`docker:${name}`)));
    await removeAll(engine);
    rmSync(dir, { recursive: true, force: true });
  });

  const actuator = another();
  const request = (action, name, changes) => ({
    action,
    attempt: 'a-1',
    target: targets.get(name),
    incident: { id: 'i-1', class: 'crash', source: 'test' },
    untilMs: null,
    members: [],
    rejected: null,
    ...changes,
  });
  const member = (name, cpus = null) => ({ target: targets.get(name), mode: cpus ? 'limit' : 'pause', cpus });
  return {
    ...{ actuator, another, proxy, targets, reports, member },
    observe: (name, by = actuator) => by.observe(targets.get(name), never),
    act: (action, name, changes) => actuator.act(request(action, name, changes), never),
    undo: (action, name, by = actuator) => by.undo(request(action, name), never),
    shed: (members, forMs = 600_000) =>
      actuator.act(request('shed', members[0].target.name, { members, untilMs: Date.now() + forMs }), never),
    owed: (name) => new Keepers(dir).read(`docker:${name}`) !== null,
    watch() {
      actuator.watch([...targets.values()], {
        observed: (name, observation) => reports.push({ name, ...observation }),
        unavailable: (name, why) => reports.push({ name, state: 'unavailable', why }),
      });
    },
    /** Waits until the latest report on a target has these fields, or passes this test. */
    reported(name, wanted) {
      const test =
        typeof wanted === 'function'
          ? wanted
          : (report) => Object.entries(wanted).every(([key, value]) => report[key] === value);
      return until(
        () => [reports.findLast((report) => report.name === name)].find((report) => report && test(report)),
        () => JSON.stringify(reports.slice(-8), null, 1),
      );
    },
    states: (name) => [...new Set(reports.filter((report) => report.name === name).map(({ state }) => state))],
  };
}
