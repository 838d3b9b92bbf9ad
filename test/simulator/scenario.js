import { command, diagnose } from './people.js';

/** Half a minute with most kinds of work in it, to be replayed with a kill at each point in turn. */
export function playScenario(world) {
  const { machine, clock } = world;
  const report = (target, trouble, cause) => {
    machine.of(target)[trouble] = true;
    diagnose(world, { target, class: cause });
  };
  const script = [
    () => machine.exit(machine.of('batch'), 1),
    () => report('api', 'starved', 'contention'),
    () => report('web-1', 'hung', 'crash'),
    () => {
      machine.of('web-2').declared = 'g2!';
      if (world.daemon.listening) world.daemon.reload();
    },
    () => report('worker-1', 'hung', 'crash'),
    () => command(world, { verb: 'stop', target: 'indexer' }),
    () => report('db', 'starved', 'contention'),
  ];
  script.forEach((line, index) => clock.after(5000 + index * 3000, line));
}
