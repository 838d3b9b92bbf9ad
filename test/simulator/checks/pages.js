const ROUND_MS = 10_000;
/** For the probe to notice, and for a verification or a start-up allowance that was under way. */
const SLACK_MS = 90_000;

/** Rule 16, and the parts of 7, 8 and 11 that are about pages. */
export function checkPages(world, facts) {
  const { clock, machine } = world;
  const open = new Map();
  const downSince = new Map();

  world.on('died', () => open.clear());
  world.on('decided', ({ event, command, effects }) => {
    // Whoever approved or reset has dealt with that page, so the same reason is news again.
    if (command?.verb === 'approve' || command?.verb === 'reset') open.clear();
    for (const { kind, incident, reasons } of effects) {
      if (kind === 'resolve') open.delete(incident.id);
      if (kind !== 'page') continue;
      const { id, target } = incident;
      const before = open.get(id) ?? [];
      facts.expect('16', !reasons.some((reason) => before.includes(reason)), `#${id} paged twice for ${reasons}`);
      open.set(id, [...before, ...reasons]);
      if (target === 'remedyd' || reasons.includes('undo-failed')) continue;
      facts.expect('7', !facts.surely(target), `#${id} paged against "${facts.surely(target)}"`);
      if (!reasons.includes('down-too-long'))
        facts.expect('8', !facts.causeOf(target), `#${id} paged while its dependency is down`);
    }
    const { daemon } = world;
    const unwritable = () => daemon.store.failure !== null && daemon.loop.life === 'running';
    if (event.kind !== 'world-changed' || !unwritable()) return;
    // The write that failed may be this very step's, of which the engine hears in a later turn.
    daemon.after(1, () => {
      const told = [...daemon.loop.state.incidents.values()].some(({ paged }) => paged.includes('state-unwritable'));
      if (unwritable()) facts.expect('11', told, 'state cannot be written, and nobody was paged');
    });
  });

  const isKnown = (name) =>
    facts.maybe(name) ||
    [...facts.pages.values()].some(({ target, reasons }) => target === name || reasons.includes('storm')) ||
    [...world.daemon.loop.state.incidents.values()].some(({ target, ignored }) => target === name && ignored) ||
    world.settings.targets.get(name).dependsOn.some(isKnown) ||
    (name === 'queue' && facts.maybe('queue-admin'));

  // An action or a shed may let the daemon see the target well, or hide it, for less than one round.
  world.on('told', ({ event }) => event.failure === null && downSince.delete(event.target));
  world.on('ordered', ({ verb, target }) => verb === 'unshed' && downSince.delete(target));
  const round = () => {
    clock.after(ROUND_MS, round);
    for (const { name, probe, pageAfterMs } of world.settings.targets.values()) {
      if (!probe) continue;
      const unseen = machine.of(name).unprobeable || (probe.startupMs === null && facts.sight.mayBeStarting(name));
      const shed = world.daemon.loop?.state.targets.get(name)?.lease;
      if (!world.daemon.listening || !machine.ailment(name) || unseen || shed || isKnown(name)) downSince.delete(name);
      else if (!downSince.has(name)) downSince.set(name, clock.now);
      else {
        const forMs = clock.now - Math.max(downSince.get(name), facts.awakeSince);
        facts.expect(
          '16',
          forMs < pageAfterMs + SLACK_MS,
          `${name} has been down for ${forMs / 1000}s, and nobody knows`,
        );
      }
    }
  };
  clock.after(ROUND_MS, round);
}
