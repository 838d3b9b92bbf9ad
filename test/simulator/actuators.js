const TIMEOUT_MS = 20_000;
const DETAILS = { transient: 'try later', permanent: 'refused', uncertain: 'timed out', unknown: 'garbled' };

/** Carries out one daemon's orders and skill steps on the machine. Another controller's work outlives the daemon. */
export class Actuators {
  #world;
  #daemon;
  #cancelled = new Set();

  constructor(world, daemon) {
    this.#world = world;
    this.#daemon = daemon;
  }

  cancel(id) {
    this.#cancelled.add(id);
  }

  operate(effect, stored) {
    const { target, operation, order } = effect;
    const { machine } = this.#world;
    const service = machine.of(target);
    const ours = (order.actuator ?? 'process') === 'process';
    const end = (failure, generation = null, detail = DETAILS[failure] ?? null) => {
      if (this.#world.killPoint('before a result')) return;
      const running = ours && service.ours ? service.alive : null;
      if (running) service.watcher = this.#daemon;
      const result = { failure, detail, running, generation };
      this.#daemon.loop.dispatch({ kind: 'operation-ended', target, operation, result });
      for (const name of [target, ...(order.members ?? []).map(({ name }) => name)]) this.#daemon.lookAgain(name);
    };
    if ((!stored && order.kind === 'act') || this.#cancelled.has(operation)) {
      this.#daemon.after(0, () => end('cancelled'));
      return;
    }
    this.#world.emit('reached', effect);
    if (ours) this.#byProcess(effect, service, end);
    else this.#byController(effect, service, end);
  }

  #byProcess({ target, operation, order }, service, end) {
    const { machine, random, clock } = this.#world;
    const verb = order.action ?? order.kind;
    const later = (work) => this.#daemon.after(service.alive ? random.span(3000) : 0, work);
    if (verb === 'shed') {
      const shed = () => {
        for (const { name, mode } of order.members) machine.shed(machine.of(name), mode, untilAt - clock.now);
        if (random.chance(0.7)) service.starved = false;
        end(this.#world.falters('actuators') ? 'permanent' : null);
      };
      const untilAt = clock.now + order.until - this.#daemon.loop.now();
      this.#daemon.after(random.span(200), shed);
      return;
    }
    machine.disarm(service);
    if (verb === 'unshed' || (verb === 'start' && service.alive)) {
      service.frozen = false;
      this.#daemon.after(0, () => end(null, service.alive ? service.running : null));
      return;
    }
    const { pin } = this.#daemon.loop.state.targets.get(target).generation;
    const generation = {
      start: pin?.generation ?? service.declared,
      restart: pin?.generation ?? service.running ?? service.declared,
      redeploy: machine.wanted(service, pin),
      rollback: pin?.generation ?? service.running,
    }[verb];
    service.watcher = null;
    later(() => {
      Object.assign(service, { alive: false, frozen: false });
      if (this.#world.killPoint('between a stop and a start')) return;
      if (verb === 'stop') return end(null);
      if (this.#cancelled.has(operation)) return end('cancelled');
      if (this.#world.falters('actuators')) return end('permanent', verb === 'redeploy' && !pin ? generation : null);
      if (verb === 'redeploy' || verb === 'rollback') service.drifted = false;
      machine.launch(service, generation);
      end(null, generation);
    });
  }

  #byController({ order }, service, end) {
    const { machine, random, clock } = this.#world;
    const faults = ['transient', 'permanent', 'uncertain', 'uncertain', 'unknown', 'denied'];
    const failure = this.#world.falters('actuators') ? random.pick(faults) : null;
    const tookMs = random.span(5000);
    if (order.kind === 'act' && (failure === null || (failure === 'uncertain' && random.chance(0.5)))) {
      clock.after(tookMs, () => {
        if (order.action === 'shed') service.starved = false;
        else if (service.ours) Object.assign(service, { hung: false, erring: false });
        else machine.launch(service, null);
        if (order.action === 'redeploy') service.drifted = false;
      });
    }
    const answer = () => end(failure);
    this.#daemon.after(failure === 'uncertain' ? TIMEOUT_MS : tookMs, answer);
  }

  runStep(effect, stored) {
    const { run, request } = effect;
    const { machine, random } = this.#world;
    const end = (outcome) => {
      if (this.#world.killPoint('before a result')) return;
      const result = { outcome, detail: null, output: outcome === 'done' ? {} : null };
      this.#daemon.loop.dispatch({ kind: 'step-ended', incident: request.incident.id, run, result });
    };
    if (!stored || this.#cancelled.has(run)) {
      this.#daemon.after(0, () => end('cancelled'));
      return;
    }
    this.#world.emit('reached', effect);
    const fault = this.#world.falters('actuators') ? random.pick(['failed', 'denied', 'uncertain']) : null;
    this.#daemon.after(fault === 'uncertain' ? TIMEOUT_MS : random.span(15_000), () => {
      const service = machine.of(request.target);
      if (this.#cancelled.has(run)) return end('cancelled');
      if (fault || !service) return end(fault ?? 'done');
      if (request.step === 'scan') return end(machine.ailment(request.target) ? 'done' : 'not-needed');
      if (request.step === 'remediate' && request.skill !== 'bounce') service.starved = false;
      else if (request.step === 'remediate' && service.ours) machine.exit(service, 0);
      else if (request.step === 'remediate') machine.launch(service, null);
      this.#daemon.after(0, () => end('done'));
    });
  }
}
