import { isObservable } from '../../dist/engine/condition.js';
import { CONTAINERS } from './settings.js';

const REPLY_TIMEOUT_MS = 2000;
const POLL_MS = 30_000;

/** One daemon's probes, looks and questions to a controller. Each reads the machine first, and is heard later. */
export class Senses {
  #world;
  #daemon;
  #rounds = new Map();

  constructor(world, daemon) {
    this.#world = world;
    this.#daemon = daemon;
  }

  #delayMs() {
    return this.#world.falters('messages') ? this.#world.random.span(REPLY_TIMEOUT_MS) : 1;
  }

  /** Starts the target's round of checks afresh. */
  begin(target, inMs = 25) {
    const { loop } = this.#daemon;
    const earlier = this.#rounds.get(target);
    if (earlier) earlier.cancelled = true;
    const round = () => {
      const config = loop.targets.get(target);
      if (!config?.probe && !config?.docker) return;
      const starting = config.probe && loop.state.vitals.get(target)?.probe === 'unknown';
      const observable = loop.ask(isObservable, target);
      this.begin(target, starting && observable ? 2000 : (config.probe?.everyMs ?? POLL_MS));
      this.observe(target);
      if (config.probe && observable) this.#probe(target);
    };
    this.#rounds.set(target, this.#daemon.after(inMs, round));
  }

  #probe(target) {
    const { loop } = this.#daemon;
    const cause = this.#world.machine.ailment(target);
    const assessment = cause ? { class: cause, facts: [] } : undefined;
    const event = {
      kind: 'probed',
      target,
      startedAt: loop.now(),
      failure: cause ? 'timeout' : null,
      detail: 'probe',
      assessment,
    };
    this.#daemon.after(this.#delayMs(), () => loop.dispatch(event));
  }

  observe(target) {
    const { loop } = this.#daemon;
    if (!loop.targets.get(target)?.docker) return;
    const { alive, instance } = this.#world.machine.of(target);
    const observation = { state: alive ? 'running' : 'dead', instance: String(instance), resource: CONTAINERS[target] };
    const event = { kind: 'observed', target, by: 'docker', startedAt: loop.now(), observation };
    this.#daemon.after(0, () => loop.dispatch(event));
  }

  look({ look, incident }) {
    const { machine, random } = this.#world;
    const { loop } = this.#daemon;
    const { id, target, witnesses } = incident;
    const config = loop.targets.get(target);
    if (!config) return;
    const asked = witnesses.some(({ source }) => source === 'orchestrator');
    const lost = asked && this.#world.falters('messages');
    const lies = asked && this.#world.falters('messages') && random.chance(0.3);
    const ill = machine.suffers(target, incident.class) !== lies;
    const comparable = incident.class === 'config-drift' && config.process;
    const sighting = {
      answer: asked && !lost ? (ill ? 'unhealthy' : 'healthy') : null,
      probe: config.probe && !machine.ailment(target),
      drift: comparable ? machine.compare(machine.of(target), loop.state.targets.get(target).generation.pin) : null,
    };
    this.observe(target);
    const event = { kind: 'looked', incident: id, look, sighting };
    this.#daemon.after(lost ? REPLY_TIMEOUT_MS : this.#delayMs(), () => loop.dispatch(event));
  }
}
