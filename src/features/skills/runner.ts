import { setMaxListeners } from 'node:events';
import {
  DISK_SKILL,
  REBALANCE_SKILL,
  STABILISE_SKILL,
  type StepRequest,
  type StepResult,
} from '../../contracts/skill.js';
import { bounded } from '../../daemon/actuator-call.js';
import { onAbort } from '../../sys/pause.js';
import { runDiskStep } from './disk/steps.js';
import { result } from './ending.js';
import { fit } from './json-schema.js';
import { StepLauncher } from './launcher.js';
import { cleanOutput, OUTPUT_MAX_BYTES } from './output.js';
import type { SkillsPort } from './port.js';
import { scanLoad } from './pressure.js';
import { inspect, scanService } from './scans.js';
import { CONNECTIVITY_SKILL, type Definition } from './settings.js';

/** A filesystem that hangs would otherwise keep its plan's place for ever. */
const MEASURE_TIMEOUT_MS = 60_000;

/** Carries out one step of a skill, holding its input and output to their schemas. */
export class SkillRunner {
  private readonly launcher: StepLauncher;

  constructor(
    private readonly host: SkillsPort,
    private readonly closing: AbortSignal,
  ) {
    setMaxListeners(0, closing);
    this.launcher = new StepLauncher(host, closing);
  }

  async run(request: StepRequest, cancel: AbortSignal): Promise<StepResult> {
    const either = new AbortController();
    const stopListening = onAbort([cancel, this.closing], () => either.abort());
    const calledOff = result('cancelled', 'it was called off');
    try {
      either.signal.throwIfAborted();
      const ended = await this.checked(request, either.signal);
      // A remedy that a shutdown cut short is for the next daemon to judge, which may run it again.
      const undone = ended.outcome === 'failed' || (ended.outcome === 'uncertain' && this.host.loop.life !== 'running');
      return either.signal.aborted && undone ? calledOff : ended;
    } catch (error) {
      if (either.signal.aborted) return calledOff;
      throw error;
    } finally {
      stopListening();
    }
  }

  private async checked(request: StepRequest, signal: AbortSignal): Promise<StepResult> {
    if (!(await this.launcher.clear(request, signal)))
      return result('failed', 'a step that outlived the last daemon cannot be ended');
    const definition = this.host.settings().skills.definitions.get(request.skill);
    if (!definition?.steps.includes(request.step))
      return result('failed', `${request.skill} no longer has a ${request.step} step`);
    const input = fit(definition.input, request.input, 'input');
    if (!input.ok) return result('failed', input.fault);

    const ended = await this.perform({ ...request, input: input.value }, definition, signal);
    const output = ended.output && cleanOutput(ended.output, this.host.redactor);
    if (ended.outcome !== 'done') return { ...ended, output };
    if (ended.output && !output) return result('failed', `its output is over ${OUTPUT_MAX_BYTES} bytes`);
    const isMain = request.step === (definition.steps.includes('remediate') ? 'remediate' : 'scan');
    const fitted = isMain ? fit(definition.output, ended.output ?? {}, 'output') : null;
    return fitted?.ok === false ? result('failed', fitted.fault, output) : { ...ended, output };
  }

  private async perform(request: StepRequest, definition: Definition, signal: AbortSignal): Promise<StepResult> {
    const { skill, step, input, earlier } = request;
    const settings = this.host.settings();
    if (definition.commands) {
      const { steps, ...place } = definition.commands;
      const limits = definition.heavy ? settings.skills.maintenance : undefined;
      const facts = { step, input, earlier };
      return this.launcher.launch({ ...place, request, argv: steps[step] ?? [], limits, facts }, signal);
    }
    if (skill === DISK_SKILL) {
      const work = (cancel: AbortSignal): Promise<StepResult> => runDiskStep(request, settings, this.launcher, cancel);
      return step === 'remediate' ? work(signal) : bounded(work, MEASURE_TIMEOUT_MS, signal);
    }
    if (skill === STABILISE_SKILL) return scanService(this.host, request.target, signal);
    if (skill === REBALANCE_SKILL) return scanLoad(this.host, request.target, signal);
    return inspect(this.host, skill === CONNECTIVITY_SKILL ? 'connectivity' : 'behaviour');
  }
}
