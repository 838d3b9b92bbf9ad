/** What a run did and saw, as lines. */
export function reportOf({ seen, killer, traffic, freezes, outages }) {
  const list = (entries) => entries.join(', ');
  const attempts = Object.entries(seen.caps).map(([name, { max, windowMs, lasting }]) => {
    return `${name} ${seen.attempts[name].length} (${max} ${lasting ? 'in all' : `in ${windowMs / 1000}s`})`;
  });
  const distinct = (pages) => new Set(pages.map(({ id }) => id)).size;
  const rows = {
    kills: list(Object.entries(killer.stages).map(([stage, count]) => `${count} ${stage}`)),
    shims: `${killer.shimKills.attended} killed under a daemon, and ${killer.shimKills.alone} with none`,
    NATS: list(outages),
    attempts: list(attempts),
    children: `${seen.starts} starts, ${seen.twins.length} beside a live instance`,
    freezes: `${freezes.count}, the longest ${(freezes.longestMs / 1000).toFixed(1)}s; ${killer.unattendedThaws} awaited with no daemon`,
    diagnoses: `${traffic.acknowledged.length} acknowledged; ${seen.counted} of ${seen.tallied} counted, and ${seen.tickets.length} that must page`,
    pages: `${distinct(seen.stream)} on the stream, ${distinct(seen.webhook)} at the webhook (${seen.webhook.length - distinct(seen.webhook)} more were repeats; ${traffic.refusals} calls refused)`,
  };
  return Object.entries(rows).map(([name, text]) => `${name.padEnd(10)}${text}`);
}
