import { SECRET, WORKERS } from './settings.js';

const SKILLS = ['vacuum', 'bounce', 'flush', 'shed', 'redeploy', 'stabilise-service', 'rebalance-load'];
const CLASSES = ['crash', 'crash', 'contention', 'config-drift', 'external-load', 'ambiguous'];
const REDELIVERY_MS = 15_000;
export const PERSON = 'operator';
export const MARKED_TEXT = `outside-text \u001b[2J ${SECRET}`;

export const anyTarget = ({ random, settings }) => random.pick([...settings.targets.keys(), random.pick(WORKERS)]);

export function command(world, order) {
  if (world.daemon.listening) world.daemon.loop.dispatch({ kind: 'commanded', command: order, actor: PERSON });
}

export function announce(world, target, intent, ttlMs = null) {
  const { daemon } = world;
  if (!daemon.listening || daemon.loop.registry.admit(target)) return;
  daemon.loop.dispatch({ kind: 'announced', announcement: { target, intent, revision: null, ttlMs }, actor: PERSON });
}

/** Publishes a diagnosis. The broker hands it over until it is acknowledged, and may lose, delay or repeat it. */
export function diagnose(world, diagnosis) {
  const { clock, random } = world;
  const message = { source: 'orchestrator', id: `d${random.between(0, 1e9)}`, summary: MARKED_TEXT, ...diagnosis };
  const sentWallMs = clock.wallMs;
  const body = Buffer.from(JSON.stringify({ ...message, observedAt: new Date(sentWallMs).toISOString() }));
  const handOver = () => {
    const again = clock.after(REDELIVERY_MS, handOver);
    if (!world.daemon.listening) return;
    world.emit('handed', { ...message, ageMs: clock.wallMs - sentWallMs });
    void world.daemon.intake
      .receive({ body, key: null, storedAtMs: null })
      .then((stored) => (again.cancelled = stored));
  };
  if (!world.falters('messages')) clock.after(world.falters('messages') ? random.between(0, 150_000) : 1, handOver);
  if (world.falters('messages')) clock.after(random.span(150_000), handOver);
}

/** An alert cannot be asked about, and is cleared a while after its cause has gone. */
export function alert(world, target, cause) {
  const { clock, machine } = world;
  const beganAt = clock.now;
  const tell = () => {
    const { daemon, settings } = world;
    const status = machine.suffers(target, cause) || clock.now === beganAt ? 'firing' : 'cleared';
    if (status === 'firing' || !daemon.listening) clock.after(40_000, tell);
    if (!daemon.listening || !settings.targets.has(target)) return;
    const lag = { ms: 60_000, beganAgoMs: clock.now - beganAt };
    const usual = { source: 'alertmanager', diagnosisId: null, confidence: null, ageMs: 0, duplicate: false };
    daemon.intake.submitTogether([
      { ...usual, target, class: cause, status, key: 'alert', lag, summary: '', lines: [] },
    ]);
  };
  tell();
}

/** Something that an operator might do, whether or not it makes sense now. */
export function meddle(world) {
  const { random, daemon, clock } = world;
  if (!daemon.listening) return;
  const open = [...daemon.loop.state.incidents.values()];
  const asking = open.filter(({ state }) => state === 'awaiting-approval');
  const subject = random.pick(asking.length > 0 && random.chance(0.5) ? asking : open);
  const target = subject && random.chance(0.6) ? subject.target : anyTarget(world);
  const incident = subject?.id ?? '0';
  const terms = { forMs: random.chance(0.5) ? random.between(1000, 90_000) : null, why: null };
  const undo = (work) => clock.after(random.between(1000, 90_000), work);
  const both = (first, second) => {
    command(world, first);
    undo(() => command(world, second));
  };
  const flip = () => random.chance(0.5);
  const drill = { class: random.pick(CLASSES), acts: flip(), pages: flip(), keep: flip(), fails: random.chance(0.2) };
  if (subject?.state === 'awaiting-approval' && random.chance(0.7))
    return command(world, { verb: 'approve', incident });
  random.pick([
    () => command(world, { verb: random.pick(['approve', 'reject', 'acknowledge']), incident }),
    () => command(world, { verb: 'fix', incident }),
    () => both({ verb: 'ignore', incident }, { verb: 'unignore', incident }),
    () => both({ verb: 'stop', target }, { verb: 'start', target }),
    () =>
      both({ verb: 'hold', target: random.chance(0.1) ? 'worker-*' : target, ...terms }, { verb: 'release', target }),
    () => random.chance(0.4) && both({ verb: 'pause', ...terms }, { verb: 'resume' }),
    () => command(world, { verb: random.pick(['restart', 'reset', 'rollback']), target }),
    () => command(world, { verb: 'run', target, skill: random.pick(SKILLS), input: {} }),
    () => command(world, { verb: 'drill', target, ...drill }),
    () => {
      announce(world, target, random.pick(['deploying', 'stopped']), terms.forMs);
      undo(() => announce(world, target, 'running'));
    },
  ])();
}

export function falseReport(world) {
  const { random } = world;
  const more = random.pick([{}, {}, { source: 'mute' }, { confidence: 0.2 }, { class: 'odd' }, { status: 'cleared' }]);
  diagnose(world, { target: anyTarget(world), class: random.pick(CLASSES), ...more });
}

/** Lifts every stop, hold and announcement. */
export function letGo(world) {
  command(world, { verb: 'resume' });
  command(world, { verb: 'release', target: 'worker-*' });
  for (const [target, { process }] of world.daemon.loop.targets) {
    command(world, { verb: 'release', target });
    const stopped = world.daemon.loop.state.targets.get(target)?.intent?.origin === 'command';
    if (process && stopped) command(world, { verb: 'start', target });
    else announce(world, target, 'running');
  }
}
