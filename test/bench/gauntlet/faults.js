import { writeFile } from 'node:fs/promises';
import { setTimeout as delay } from 'node:timers/promises';

const LOOP_MS = 20_000;
const OUTAGE_MS = 12_000;
const LATE_MS = 15_000;
const STARVED = { alone: true, workMs: 8, patienceMs: 18_000, startsNeeded: 0 };

async function crashLoop(stage, meanwhile) {
  stage.site.write('poison');
  await stage.crash();
  await Promise.all([delay(LOOP_MS), meanwhile?.()]);
  stage.site.remove('poison');
}

/**
 * The time to recovery runs from when `inflict` returns. `startsNeeded` is the fewest starts of the service that mend
 * the fault, and `needsPerson` marks a cause that no supervisor can remove. The longest come first, to pack the run.
 */
export const FAULTS = {
  loop: {
    title: 'Late crash loop',
    healthyMs: LATE_MS,
    startsNeeded: 1,
    needsPerson: true,
    inflict: (stage) => crashLoop(stage),
  },
  'killed-in-loop': {
    title: 'Supervisor killed in a loop',
    healthyMs: LATE_MS,
    startsNeeded: 1,
    needsPerson: true,
    inflict: (stage) => crashLoop(stage, () => delay(LOOP_MS / 2).then(() => stage.killSupervisor())),
  },
  dependency: {
    title: 'Dependency outage',
    startsNeeded: 0,
    needsPerson: true,
    async inflict(stage) {
      stage.closeDatabase();
      await delay(OUTAGE_MS);
      await stage.openDatabase();
    },
  },
  killed: {
    title: 'Supervisor killed',
    startsNeeded: 1,
    // An orphan serves as well as a child does. Only a crash shows whether it is looked after again.
    async inflict(stage) {
      await stage.killSupervisor();
      await delay(8000);
      await stage.crash();
    },
  },
  hang: { title: 'Hang', startsNeeded: 1, inflict: (stage) => stage.ask('/deadlock') },
  drift: {
    title: 'Drifted file',
    startsNeeded: 0,
    inflict: (stage) => stage.replaceSettings({ sound: false }),
  },
  grandchild: {
    title: 'Leaked grandchild',
    startsNeeded: 1,
    async inflict(stage) {
      await stage.ask('/leak');
      await stage.crash();
    },
  },
  crash: { title: 'Crash', startsNeeded: 1, inflict: (stage) => stage.crash() },
  neighbour: {
    ...STARVED,
    title: 'Managed neighbour',
    // Opened for reading too, so that it does not block if the neighbour is gone.
    inflict: ({ site }) => writeFile(site.path('work'), '\n', { flag: 'r+' }),
  },
  stranger: {
    ...STARVED,
    title: 'Unmanaged neighbour',
    needsPerson: true,
    async inflict({ site }) {
      const hog = site.spawn('./hog', [], { stdio: 'ignore' });
      await delay(OUTAGE_MS);
      hog.kill();
    },
  },
};
