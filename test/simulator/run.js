import { watch } from './checks/index.js';
import { relent, unleash } from './faults.js';
import { letGo } from './people.js';
import { Random } from './random.js';
import { playScenario } from './scenario.js';
import { configurations } from './settings.js';
import { World } from './world.js';

const MINUTE_MS = 60_000;
let plain;

async function simulate(world, faults, calmMs) {
  const judge = watch(world);
  const restores = [world.clock.install(() => world.daemon), world.disk.install()];
  const crash = (error) => world.fail('crash', error.stack);
  process.on('unhandledRejection', crash);
  try {
    await world.start();
    await faults();
    const { points } = world.counts;
    relent(world);
    // What people had set in motion has 90 s to come, and a daemon may be away for longer.
    await world.runFor(calmMs / 5);
    while (!world.daemon.listening && !world.failure) await world.runFor(1000);
    if (!world.failure) letGo(world);
    await world.runFor(calmMs);
    if (!world.failure) await judge.atRest();
    return { ...world.counts, points, failure: world.failure, seen: judge.seen };
  } catch (error) {
    crash(error);
    return { ...world.counts, failure: world.failure, seen: judge.seen };
  } finally {
    world.daemon.dead = true;
    process.off('unhandledRejection', crash);
    for (const restore of restores) restore();
  }
}

/** Twenty minutes of faults, and then peace. */
export function runSeed(seed, log) {
  const random = new Random(seed);
  const world = new World(random, configurations(random), log);
  if (random.chance(0.3)) world.machine.of(random.pick(['db', 'indexer', 'web-1'])).slowMs = 50_000;
  const faults = () => {
    unleash(world, 20 * MINUTE_MS);
    return world.runFor(20 * MINUTE_MS);
  };
  return simulate(world, faults, 8 * MINUTE_MS);
}

/** The scenario, with the daemon killed at its `point`th chance. At 0 it is not killed. */
export function runKill(point, log) {
  plain ??= configurations(null, true);
  const world = Object.assign(new World(new Random(1), plain, log), { killAt: point });
  const faults = () => {
    playScenario(world);
    return world.runFor(MINUTE_MS);
  };
  return simulate(world, faults, 2 * MINUTE_MS);
}
