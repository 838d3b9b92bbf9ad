import type { JsonObject, StepRequest, StepResult } from '../../contracts/skill.js';
import type { CommandSettings, Outcome } from '../../sys/run-command.js';

export interface StepCommand extends CommandSettings {
  readonly request: StepRequest;
  readonly argv: readonly string[];
  /** For heavy work. */
  readonly limits: { readonly nice: number; readonly memoryBytes: number } | null;
  /** What it reads on its standard input, beside the facts that every command is given. */
  readonly facts: object;
}

/** Runs one step's command to its end, or its time limit. */
export type Launch = (job: StepCommand, signal: AbortSignal) => Promise<Outcome>;

export function result(
  outcome: StepResult['outcome'],
  detail: string | null,
  output: JsonObject | null = null,
): StepResult {
  return { outcome, detail, output };
}
