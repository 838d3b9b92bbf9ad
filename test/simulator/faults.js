import { alert, anyTarget, diagnose, falseReport, meddle } from './people.js';

const CLASS_OF = {
  hung: 'crash',
  sick: 'crash',
  erring: 'crash',
  faulty: 'crash',
  cutOff: 'crash',
  starved: 'contention',
  loaded: 'external-load',
  drifted: 'config-drift',
};
/** These end by themselves, since no remedy mends them. */
const PASSING = ['sick', 'loaded', 'looping', 'faulty', 'cutOff', 'blocked', 'unprobeable'];
/** The end of these is a change that the daemon can see. */
const ENDINGS = { blocked: 'port 80 is free', cutOff: 'something listens on port 5432 again' };

function showChange({ daemon }, target, what) {
  if (daemon.listening) daemon.loop.dispatch({ kind: 'change-seen', target, what });
}

function afflict(world, target, trouble, forMs = world.random.between(5000, 400_000)) {
  const { machine, clock, random } = world;
  const service = machine.of(target);
  world.trace(`${target} is ${trouble}`);
  service[trouble] = true;
  const pass = () => {
    if (!service[trouble]) return;
    world.trace(`${target} is no longer ${trouble}`);
    service[trouble] = false;
    if (trouble in ENDINGS) showChange(world, target, ENDINGS[trouble]);
  };
  if (PASSING.includes(trouble)) clock.after(forMs, pass);
  if (trouble === 'unprobeable') return;
  if (trouble === 'looping' || trouble === 'blocked') machine.exit(service, 1);
  else if (random.chance(0.15)) alert(world, target, CLASS_OF[trouble]);
  else if (random.chance(0.6)) diagnose(world, { target, class: CLASS_OF[trouble] });
}

function illness(world) {
  const { random, machine } = world;
  const target = anyTarget(world);
  if (random.chance(0.3)) machine.exit(machine.of(target), random.pick([0, 1, 1]));
  else afflict(world, target, random.pick(['hung', 'sick', 'looping', 'loaded', 'drifted', 'starved']));
}

const errors = (world) => afflict(world, anyTarget(world), world.random.pick(['erring', 'faulty', 'cutOff']));
const heldPort = (world) => afflict(world, anyTarget(world), 'blocked');
const noVerdict = (world) => afflict(world, anyTarget(world), 'unprobeable');

/** A file is written again and again, which mends nothing. */
function flapping(world) {
  const { random, clock } = world;
  const target = anyTarget(world);
  const [forMs, everyMs] = [random.between(20_000, 200_000), random.between(1000, 8000)];
  afflict(world, target, random.pick(['looping', 'looping', 'faulty']), forMs);
  for (let atMs = everyMs; atMs < forMs; atMs += everyMs)
    clock.after(atMs, () => showChange(world, target, 'its files changed'));
}

function slowStart(world) {
  const service = world.machine.of(anyTarget(world));
  service.slowMs = world.random.pick([0, 10_000, 25_000, 50_000]);
  world.trace(`${service.name} takes ${service.slowMs / 1000}s to start`);
  world.machine.exit(service, 1);
}

function shifts(world) {
  const service = world.machine.of(anyTarget(world));
  service.shiftMs = world.random.pick([null, 5000, 14_000, 40_000]);
  world.trace(`${service.name} works in shifts of ${service.shiftMs} ms`);
  world.machine.exit(service, 0);
}

function storm(world) {
  const forMs = world.random.between(20_000, 200_000);
  for (const target of ['indexer', 'web-1', 'web-2', 'queue', 'api']) afflict(world, target, 'sick', forMs);
}

function deploy(world) {
  const { random, machine, daemon } = world;
  const target = anyTarget(world);
  machine.of(target).declared = `g${random.between(1, 9)}${random.chance(0.5) ? '!' : ''}`;
  world.trace(`${target} is declared as ${machine.of(target).declared}`);
  world.emit('declared', machine.of(target));
  if (random.chance(0.3)) diagnose(world, { target, class: 'config-drift' });
  else if (daemon.listening) daemon.reload();
}

function reload(world) {
  if (!world.daemon.listening) return;
  world.settings = world.random.pick(world.configurations);
  world.trace(`configuration ${world.configurations.indexOf(world.settings)} is loaded`);
  world.daemon.reload();
}

function window(world) {
  world.maintenance = !world.maintenance;
  if (!world.daemon.loop) return;
  const { loop, after } = world.daemon;
  after(0, () => Object.assign(loop, { maintenance: world.maintenance }).dispatch({ kind: 'world-changed' }));
}

function clocks(world) {
  const { random, clock, daemon } = world;
  if (random.chance(0.5)) {
    clock.wallOffsetMs += random.pick([-1, 1]) * random.span(86_400_000);
  } else if (daemon.listening) {
    daemon.asleepUntil = clock.now + random.span(300_000);
    world.trace(`the daemon is suspended until ${daemon.asleepUntil / 1000}`);
    world.emit('suspended', daemon.asleepUntil);
  }
}

function fullDisk(world) {
  const { disk, random } = world;
  disk.failing = random.pick(['write', 'write', 'sync']);
  world.trace(`each ${disk.failing} fails`);
  world.clock.after(random.between(100, 60_000), () => (disk.failing = null));
}

function death(world) {
  const { random, daemon } = world;
  const how = random.pick(['kill', 'kill', 'power', 'power', 'damage', 'stopping', 'detaching']);
  if (!how.endsWith('ing')) world.kill('by a fault', { power: how === 'power', damage: how === 'damage' });
  else if (daemon.listening) daemon.shutDown(how, () => world.kill('after a shutdown'));
}

const starve = (world) => afflict(world, world.random.pick(['api', 'api', 'db', 'indexer', 'web-1']), 'starved');

/** Each with its weight. */
const FAULTS = [
  [illness, 12],
  [starve, 4],
  [errors, 4],
  [heldPort, 1],
  [noVerdict, 1.5],
  [flapping, 0.7],
  [slowStart, 1],
  [shifts, 0.7],
  [falseReport, 8],
  [meddle, 16],
  [deploy, 3],
  [reload, 1],
  [window, 1],
  [storm, 0.3],
  [clocks, 1.5],
  [fullDisk, 0.7],
  [death, 2],
];

/** A seed leaves some kinds of fault out altogether, since all of them at once would hide what few can reach. */
export function unleash(world, forMs) {
  const { random, clock } = world;
  const some = (odds) => random.pick([0, odds / 4, odds]);
  world.odds = { messages: some(0.3), actuators: some(0.4), disk: some(0.1), kills: some(0.002) };
  const faults = FAULTS.filter(([fault]) => fault === illness || random.chance(0.7));
  const total = faults.reduce((sum, [, weight]) => sum + weight, 0);
  const gapMs = random.pick([4000, 12_000, 40_000]);
  for (let atMs = 0; atMs < forMs; atMs += random.chance(0.2) ? random.span(1000) : random.between(0, gapMs)) {
    let left = random.next() * total;
    const [fault] = faults.find(([, weight]) => (left -= weight) < 0);
    clock.after(atMs, () => fault(world));
  }
}

/** Ends all that no remedy could. What a remedy can mend is left for the daemon. */
export function relent(world) {
  world.trace('the faults stop');
  world.odds = { messages: 0, actuators: 0, disk: 0, kills: 0 };
  world.disk.failing = null;
  if (!world.maintenance) window(world);
  for (const service of world.machine.services.values()) {
    for (const trouble of PASSING) service[trouble] = false;
    Object.assign(service, { slowMs: 0, shiftMs: null });
  }
  world.emit('relented');
}
