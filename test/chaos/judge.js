import { targetsOf } from './traffic.js';

/** A child's line follows its attempt by as long as the machine takes, so two lines can be closer than their attempts. */
const LATENESS_MS = 3000;

/** The most of `times`, which ascend, in any stretch shorter than `spanMs`. */
export function mostWithin(times, spanMs) {
  return Math.max(0, ...times.map((from, at) => times.slice(at).filter((time) => time - from < spanMs).length));
}

/** What no later event can put right. */
export function breachesIn({ attempts, caps, twins, counted, tallied, incidents }) {
  const overCap = Object.entries(caps).flatMap(([name, { max, windowMs }]) => {
    const most = mostWithin(attempts[name], windowMs - LATENESS_MS);
    return most > max ? [`${name} had ${most} attempts in one window, and its cap is ${max}`] : [];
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
