import { constants } from 'node:os';
import type { JsonObject, StepName, StepResult } from '../../contracts/skill.js';
import type { Outcome } from '../../sys/run-command.js';
import { jsonIn } from '../../text/json.js';

const EX_NOPERM = 77;
const NOT_EXECUTABLE = 126;
const NOT_FOUND = 127;
const SIGNAL_BASE = 128;
const OBJECT_TRIES = 20;

export function result(
  outcome: StepResult['outcome'],
  detail: string | null,
  output: JsonObject | null = null,
): StepResult {
  return { outcome, detail, output };
}

/** The last JSON object that was printed, on one line or over several, and the lines around it. */
function split(lines: readonly string[]): { output: JsonObject | null; rest: readonly string[] } {
  const starts = [...lines.keys()].filter((at) => lines[at]?.startsWith('{'));
  for (const start of starts.slice(-OBJECT_TRIES).reverse()) {
    const whole = lines[start]?.trimEnd().endsWith('}');
    const end = whole ? start : lines.findIndex((line, at) => at > start && line.startsWith('}'));
    const output = jsonIn(lines.slice(start, end + 1).join('\n')) as JsonObject | undefined;
    // Otherwise it was only text that began with a brace.
    if (output) return { output, rest: lines.toSpliced(start, end + 1 - start) };
  }
  return { output: null, rest: lines };
}

/** What a command's ending means for its step. */
export function resultOf(step: StepName, ending: Outcome): StepResult {
  const lead = `the ${step} command`;
  if (ending.kind === 'unstarted') return result('failed', `${lead} could not be run: ${ending.why}`);
  const { output, rest } = split(ending.lines);
  const last = rest.at(-1)?.trim() ?? null;
  const said = (what: string): string => `${lead} ${what}${last === null ? '' : `: ${last}`}`;
  const broken = step === 'remediate' ? 'uncertain' : 'failed';
  if (ending.kind === 'cut-short') return result(broken, said(ending.why));

  const { code } = ending;
  if (code === 0) return result(step === 'scan' && output?.needed === false ? 'not-needed' : 'done', last, output);
  if (code === NOT_FOUND) return result('failed', said('was not found'));
  if (code === NOT_EXECUTABLE) return result('denied', said('may not be executed'));
  const signal = Object.entries(constants.signals).find(([, number]) => number === code - SIGNAL_BASE);
  if (signal) return result(broken, said(`was killed by ${signal[0]}`));
  return result(code === EX_NOPERM ? 'denied' : 'failed', said(`ended with code ${code}`), output);
}
