import { targetsOf } from './traffic.js';

/** A child's line follows its attempt by as long as the machine takes, so two lines can be closer than their attempts. */
const LATENESS_MS = 3000;

const SHORTEST_TRIAL_WAIT_MS = 15_000;

/** The attempts that their cap had no room for, each with how long it came after the one before. `times` ascend. */
function waitsPastCap(times, { max, windowMs }) {
  return times.flatMap((time, at) => (time - times[at - max] < windowMs - LATENESS_MS ? [time - times[at - 1]] : []));
}

/** What no later event can put right. */
export function breachesIn({ attempts, caps, orderlyStops, twins, counted, tallied, incidents }) {
  const overCap = Object.entries(caps).flatMap(([name, cap]) => {
    const waits = waitsPastCap(attempts[name], cap);
    if (cap.line === 'stop') return waits.length > 0 ? [`${name} still served, and was restarted past its cap`] : [];
    // A start after an orderly stop brings one trial forward, and the run begins with such a stop.
    const early = waits.filter((waitMs) => waitMs < SHORTEST_TRIAL_WAIT_MS - LATENESS_MS).length;
    return early > orderlyStops + 1 ? [`${name} had ${early} trials too soon`] : [];
  });
  const tickets = incidents.map(({ target }) => target).filter((target) => target.startsWith('ticket-'));
  return [
    ...overCap,
    ...twins.map(({ name, pid }) => `${name} was started while its instance ${pid} was alive`),
    ...(counted > tallied ? [`${tallied} diagnoses were taken as ${counted}`] : []),
    ...tickets.filter((target, at) => tickets.indexOf(target) < at).map((target) => `${target} has two incidents`),
    ...incidents.filter(({ target }) => target === 'remedyd').map(({ title }) => title),
  ];
}

/** What must come about once the faults stop, and has not yet. */
export function debtsIn({ caps, children, counted, tallied, tickets, webhook, stream }) {
  const capped = Object.keys(caps).filter((name) => caps[name].lasting);
  const unpaged = (pages, where) => {
    const named = new Set(pages.flatMap(targetsOf));
    const unnamed = pages.reduce((sum, { group }) => sum + (group ? group.count - group.incidents.length : 0), 0);
    const missing = tickets.filter((target) => !named.has(target));
    const atCap = pages.filter(({ reasons }) => reasons.includes('cap-reached')).flatMap(targetsOf);
    return [...(missing.length > unnamed ? missing : []), ...capped.filter((name) => !atCap.includes(name))].map(
      (target) => `no page about ${target} reached ${where}`,
    );
  };
  return [
    ...children.filter(({ state }) => state !== 'running').map(({ name, state }) => `${name} was left ${state}`),
    ...(counted < tallied ? [`${tallied - counted} of ${tallied} acknowledged diagnoses were lost`] : []),
    ...unpaged(webhook, 'the webhook'),
    ...unpaged(stream, 'the stream'),
  ];
}
