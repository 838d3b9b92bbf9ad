/** Long enough for every step of a climb to use up the allowance of a slow starter. */
const PATIENCE_MS = 35 * 60_000;
const ROUND_MS = 5000;

function whyUnsettled(world, facts, incident) {
  const { id, target, state, reason } = incident;
  const { targets } = world.daemon.loop;
  const paged = (name) => [...facts.pages.values()].some((page) => page.target === name);
  const inHand = (name) =>
    paged(name) ||
    [...world.daemon.loop.state.incidents.values()].some((other) => other.target === name && other.ignored) ||
    !!targets.get(name)?.dependsOn.some(inHand);
  const stormy = [...facts.pages.values()].some(({ reasons }) => reasons.includes('storm'));
  const causeInHand = targets.get(target)?.dependsOn.some(inHand);

  if (incident.ignored || reason === 'rejected' || targets.get(target)?.mode === 'dry-run') return null;
  if (state === 'observing' && incident.class === 'ambiguous') return null;
  const ownPage = [...facts.pages.values()].some((page) => page.incident === id);
  if (ownPage || stormy || causeInHand) return null;
  // A page may have been lost with the state that held it, and the page about that loss stands for it.
  if (facts.damaged && (state === 'escalated' || state === 'awaiting-approval')) return null;
  if (state === 'waiting' && ['not-running', 'explained-by-load'].includes(reason) && inHand(target)) return null;
  if (reason === 'group-full' && [...world.slots].some(inHand)) return null;
  return `#${id} (${target}, ${incident.class}) is still ${state}: ${reason}`;
}

function unsettled(world, facts) {
  const { state } = world.daemon.loop;
  const incidents = [...state.incidents.values()];
  const troubled = (name) => incidents.some(({ target }) => target === name);
  const problems = incidents.map((incident) => whyUnsettled(world, facts, incident));
  for (const { name, ours, alive, frozen } of world.machine.services.values()) {
    if (!ours || troubled(name) || state.targets.get(name).lease) continue;
    if (frozen) problems.push(`${name} is still frozen`);
    const waits = world.settings.targets.get(name).dependsOn.some(troubled);
    if (!alive && !waits && state.targets.get(name).run !== 'finished') problems.push(`${name} does not run`);
    if (world.slots.has(name) && !waits && state.targets.get(name).slot !== null)
      problems.push(`${name} keeps its slot`);
  }
  for (const { name, request } of state.targets.values()) {
    const waits =
      world.slots.size > 0 || troubled(name) || world.daemon.loop.targets.get(name)?.dependsOn.some(troubled);
    if (request && !waits) problems.push(`the ${request.action} of ${name} was never served`);
  }
  return problems.find((problem) => problem !== null);
}

/** Once faults have stopped, every incident is resolved, recorded as ambiguous, or in a person's hands. */
export async function checkRest(world, facts) {
  // A retry at a limit, or a watch, may be under way at any one moment.
  for (let waitedMs = 0; waitedMs < PATIENCE_MS && unsettled(world, facts) && !world.failure; waitedMs += ROUND_MS) {
    await world.runFor(ROUND_MS);
  }
  const problem = unsettled(world, facts);
  facts.expect('rest', problem === undefined, problem);
}
