import {
  ActuatorError,
  type ActionRequest,
  type Actuator,
  type Done,
  type UndoRequest,
  type Watcher,
} from '../../contracts/actuator.js';
import type { Log } from '../../contracts/log.js';
import type { Observation } from '../../contracts/observation.js';
import type { Target } from '../../contracts/settings.js';
import type { Action } from '../../contracts/words.js';
import { environmentOf, factsOf, type Facts } from '../../sys/command-facts.js';
import { run, type Outcome } from '../../sys/run-command.js';
import { isShortOfProcesses } from '../../sys/shortage.js';
import { Keepers } from '../../sys/undo-keepers.js';
import { messageOf } from '../../text/errors.js';
import { isoTime } from '../../text/time.js';
import { failureOf, lastLine, observationOf } from './outcome.js';
import { execActions, type ExecCommand, type ExecSettings } from './settings.js';
import { StatusWatch } from './status-watch.js';

const LOG_LINES = 40;

/** The third rung: runs the commands that the operator declared. */
export class ExecActuator implements Actuator<Target> {
  readonly #keepers: Keepers;
  readonly #statuses = new StatusWatch((target, signal) => this.observe(target, signal));

  constructor(
    stateDir: string,
    private readonly log: Log,
  ) {
    this.#keepers = new Keepers(stateDir);
  }

  capabilities(target: Target): readonly Action[] {
    return execActions(target);
  }

  async observe({ name, exec }: Target, signal: AbortSignal): Promise<Observation> {
    if (!exec?.commands.status) return { state: 'unknown' };
    const seen = observationOf(await run(exec.commands.status, exec, factsOf(name, 'status'), signal));
    if (seen.state !== 'dead' || !(await isShortOfProcesses())) return seen;
    return { state: 'unknown', detail: 'the status command cannot start processes' };
  }

  async logs(target: Target, signal: AbortSignal): Promise<readonly string[]> {
    if (!target.exec?.commands.logs) return [];
    const outcome = await succeed(target, factsOf(target.name, 'logs'), signal);
    return outcome.kind === 'exited' ? outcome.lines.slice(-LOG_LINES) : [];
  }

  async act({ action, attempt, target, incident, untilMs }: ActionRequest<Target>, signal: AbortSignal): Promise<Done> {
    signal.throwIfAborted();
    const until = untilMs === null ? null : isoTime(untilMs);
    const facts = factsOf(target.name, action, { attempt, incident: incident.id, class: incident.class, until });
    const outcome = await this.#statuses.during(target.name, () =>
      action === 'shed' ? this.#shed(target, facts, untilMs, signal) : succeed(target, facts, signal),
    );
    return { detail: lastLine(outcome) };
  }

  async undo({ action, attempt, target }: UndoRequest<Target>, signal: AbortSignal): Promise<Done | undefined> {
    const lease = action === 'shed' ? this.#keepers.read(leaseKey(target)) : null;
    if (!lease) return undefined;
    signal.throwIfAborted();
    const facts = factsOf(target.name, 'unshed', { attempt, ...(lease.data as Partial<Facts> | undefined) });
    // The keeper is about to wake. It waits for this run, and steps in if it fails.
    await this.#armAgain(target, facts, declared(target, 'unshed').exec.timeoutMs);
    const outcome = await this.#statuses.during(target.name, () => succeed(target, facts, signal));
    await this.#keepers.disarm(leaseKey(target));
    return { detail: lastLine(outcome) };
  }

  watch(targets: readonly Target[], watcher: Watcher): void {
    this.#statuses.replace(targets, watcher);
  }

  close(): Promise<void> {
    this.#statuses.close();
    return Promise.resolve();
  }

  /** The undo stays armed if the command fails, since it may have done half of its work. */
  async #shed(
    target: Target,
    facts: Facts<ExecCommand>,
    untilMs: number | null,
    signal: AbortSignal,
  ): Promise<Outcome> {
    declared(target, 'shed');
    if (untilMs === null) throw new ActuatorError('permanent', 'a shed needs a deadline');
    await this.#arm(target, facts, untilMs - Date.now()).catch((error: unknown) => {
      throw new ActuatorError('permanent', `nothing was shed: ${messageOf(error)}`, { cause: error });
    });
    try {
      return await succeed(target, facts, signal);
    } finally {
      // A command that outlasted its lease has been overtaken by its own undo.
      if (Date.now() >= untilMs) await this.#armAgain(target, facts, 0);
    }
  }

  async #arm(target: Target, known: Facts, afterMs: number): Promise<void> {
    const { argv, exec } = declared(target, 'unshed');
    const facts = factsOf(target.name, 'unshed', known);
    await this.#keepers.arm(leaseKey(target), {
      afterMs,
      argv,
      cwd: exec.cwd,
      env: { ...exec.env, ...environmentOf(facts) },
      input: `${JSON.stringify(facts)}\n`,
      timeoutMs: exec.timeoutMs,
      data: facts,
    });
  }

  async #armAgain(target: Target, facts: Facts<ExecCommand>, afterMs: number): Promise<void> {
    await this.#arm(target, facts, afterMs).catch((error: unknown) => {
      this.log.warn({ target: target.name, cause: messageOf(error) }, 'the undo of a shed keeps its earlier time');
    });
  }
}

function leaseKey({ name }: Target): string {
  return `exec ${name}`;
}

function declared({ name, exec }: Target, command: ExecCommand): { argv: readonly string[]; exec: ExecSettings } {
  const argv = exec?.commands[command];
  if (!argv) throw new ActuatorError('permanent', `${name} declares no exec.${command}`);
  return { argv, exec };
}

async function succeed(target: Target, facts: Facts<ExecCommand>, signal: AbortSignal): Promise<Outcome> {
  const { argv, exec } = declared(target, facts.action);
  const outcome = await run(argv, exec, facts, signal);
  const failure = failureOf(facts.action, outcome);
  if (failure) throw failure;
  return outcome;
}
