const SHORTEST_MS = 15_000;
const LONGEST_MS = 5 * 60_000;
const WELL_MS = 60_000;
/** Changes may bring this many trials forward in ten minutes. More would be a loop. */
const EARLY_MAX = 6;
const EARLY_WINDOW_MS = 10 * 60_000;

/** From one trial to the next, for a target that has been in trouble for so long. */
export function spacingMs({ caps: { retry } }, troubleMs) {
  return typeof retry === 'number' ? retry : Math.min(Math.max(troubleMs / 4, SHORTEST_MS), LONGEST_MS);
}

/** Gives the check of an attempt that no budget has room for, which only a trial may be. */
export function trialCheck(world, facts) {
  const { clock } = world;
  const { sight } = facts;
  /** By target: since when it surely has not run well for a minute, and when it was last started after an exit. */
  const troubles = new Map();
  const early = new Map();

  // The daemon's clock stands still while the machine is off.
  world.on('died', ({ power }) => (power || world.disk.failing) && troubles.clear());
  world.on('told', ({ event, command }) => {
    if (event.damage) troubles.clear();
    if (command?.verb === 'reset') for (const each of [troubles, early]) each.delete(command.target);
    if (event.kind === 'exited' && clock.now - troubles.get(event.target)?.lastAt >= WELL_MS)
      troubles.delete(event.target);
    // Runs that end by design add up to a minute of running well.
    if (event.kind === 'exited' && event.code === 0) troubles.delete(event.target);
    if (event.kind === 'exited' && troubles.has(event.target)) troubles.get(event.target).dead = true;
  });
  world.on('launched', ({ name, ours }) => {
    const trouble = troubles.get(name);
    if (trouble?.dead) Object.assign(trouble, { dead: false, lastAt: clock.now });
    else if (ours) troubles.delete(name);
  });
  world.on('ordered', ({ target, attempt, service, at }) => {
    if (attempt?.budget !== 'exit' || !service.ours || troubles.get(target)?.dead) return;
    troubles.set(target, { since: at, lastAt: at, dead: true });
  });

  return (rule, { target, verb, config, incident, at }, lastStartAt, limit) => {
    const what = `${verb} of ${target} ${limit}`;
    facts.expect(rule, config.caps.retry !== false, `${what}, though caps.retry is false`);
    facts.expect(rule, incident.class === 'crash' && sight.mayBeDown(target), `${what}, though it is not down`);
    const trouble = troubles.get(target);
    const dueMs = spacingMs(config, trouble?.dead ? lastStartAt - trouble.since : 0);
    if (at - lastStartAt >= dueMs) return;
    const soon = `${what} came after ${(at - lastStartAt) / 1000}s, and was due after ${dueMs / 1000}s`;
    facts.expect(rule, sight.changedSince(target, lastStartAt), soon);
    const times = [...(early.get(target) ?? []), at].filter(
      (each) => each >= Math.max(at - EARLY_WINDOW_MS, sight.afreshAt),
    );
    early.set(target, times);
    facts.expect(rule, times.length <= EARLY_MAX, `changes brought ${times.length} trials of ${target} forward`);
  };
}
