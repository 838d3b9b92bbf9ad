const OLD_MS = 30_000;

const saysIll = ({ answer, probe, drift }) =>
  answer === 'unhealthy' || probe === false || drift?.differences.length > 0;

/** Rules 4 and 6, and the parts of 1 and 5 that are about evidence: what the daemon may conclude, and from what. */
export function checkVerdicts(world, facts) {
  const { clock } = world;
  const lookBegan = new Map();
  const actedAt = new Map();
  const working = new Map();
  const cleared = new Set();
  /** The incidents that rest on old news alone, or on an action whose end is in doubt, and their targets. */
  const doubted = new Map();
  let handed = null;

  world.on('handed', (message) => (handed = message));
  world.on('died', () => {
    for (const each of [lookBegan, working, doubted, actedAt]) each.clear();
  });
  world.on('ordered', ({ effect, attempt, incident, automatic, verb, target, service, opens }) => {
    if (!attempt) return;
    working.set(effect.operation ?? effect.run, incident.id);
    const doubt = doubted.get(incident.id);
    if (automatic && opens && service.alive && verb !== 'rollback')
      facts.expect(doubt?.rule ?? '6', !doubt, `${verb} of ${target} came with no fresh look`);
  });

  world.on('told', ({ event, command, reply, effects }) => {
    const { kind, report, result } = event;
    const ended = working.get(event.operation ?? event.run);
    working.delete(event.operation ?? event.run);
    if (ended && kind === 'operation-ended') actedAt.set(ended, clock.now);
    const reports = event.reports ?? (report ? [report] : []);
    for (const { status, target } of reports) if (status === 'cleared') cleared.add(target);

    const ill = kind === 'exited' || (kind === 'probed' && !!event.assessment) || event.observation?.state === 'dead';
    const old = kind === 'diagnosed' && handed.ageMs > OLD_MS;
    const { maxAgeMs } = world.settings.targets.get('db');
    for (const [id, doubt] of doubted) {
      const reported = reports.some(({ target }) => target === doubt.target);
      if (reported && old) doubt.expiresAt = Math.max(doubt.expiresAt, clock.now + maxAgeMs - handed.ageMs);
      if (command?.verb === 'approve' && command.incident === id) doubt.expiresAt = Infinity;
      const news = (ill && event.target === doubt.target) || (reported && !old);
      // With no verdict, only what is approved or younger than `maxAge` goes ahead.
      const settled =
        kind === 'looked' && event.incident === id && (saysIll(event.sighting) || clock.now < doubt.expiresAt);
      if (news || settled) doubted.delete(id);
    }
    if (ended && result.failure === 'uncertain')
      doubted.set(ended, { rule: '1', target: event.target, expiresAt: Infinity });
    if (kind !== 'diagnosed') return;
    const opened = effects.some(
      ({ incident }) => incident && incident.id === reply.incident && incident.reports === 1 && incident.changes === 1,
    );
    if (report.duplicate) facts.expect('5', !opened, `a duplicate opened #${reply.incident}`);
    const probed = world.daemon.loop.targets.get(report.target)?.probe && world.machine.ailment(report.target);
    if (old && opened && !probed)
      doubted.set(reply.incident, { rule: '6', target: report.target, expiresAt: clock.now + maxAgeMs - handed.ageMs });
  });

  function checkWitness({ event }, incident) {
    const { id, target, key, origin } = incident;
    if (event.kind === 'exited' && event.code === 0) return;
    if (origin === 'undo-failed' || (incident.reason === 'stale' && event.kind !== 'looked' && target === 'batch'))
      return;
    const what = `#${id} was taken for well`;
    facts.expect('4', event.kind === 'looked' && event.incident === id, `${what} with nobody asked`);
    if (event.kind !== 'looked') return;
    const { answer, probe, drift } = event.sighting;
    facts.expect('4', lookBegan.get(event.look) >= (actedAt.get(id) ?? 0), `${what} on a look from before its action`);
    facts.expect('4', answer !== 'unhealthy', `${what} against its source`);
    if (key === '') facts.expect('4', probe !== false, `${what} against the probe`);
    const config = world.daemon.loop.targets.get(target);
    const alive =
      probe === null && (config.process || config.docker) && (incident.exitAt !== null || incident.aliveCounts);
    const own = incident.class === 'config-drift' ? drift?.differences.length === 0 : probe || alive;
    facts.expect('4', answer === 'healthy' || cleared.has(target) || (own && key !== 'alert'), `${what} on silence`);
  }

  world.on('decided', (step) => {
    for (const { kind, incident, look } of step.effects) {
      if (kind === 'look') lookBegan.set(look, clock.now);
      if (kind !== 'announce') continue;
      if (incident.reason === 'healthy' || incident.reason === 'stale') checkWitness(step, incident);
      if (incident.changes > 1) continue;
      const alike = ({ target, class: cause, key }) =>
        target === incident.target && cause === incident.class && key === incident.key;
      const open = [...world.daemon.loop.state.incidents.values()].filter(alike);
      facts.expect('5', open.length <= 1 || facts.damaged, `#${incident.id} is a second incident for one problem`);
    }
    lookBegan.delete(step.event.look);
  });
}
