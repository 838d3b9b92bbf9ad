import { constants } from 'node:os';
import { ActuatorError, type FailureKind, type Observation } from '../../contracts/actuator.js';
import type { Outcome } from '../../sys/run-command.js';
import { clip, printable } from '../../text/printable.js';
import type { ExecCommand } from './settings.js';

const EX_TEMPFAIL = 75;
const EX_NOPERM = 77;
const NOT_EXECUTABLE = 126;
const NOT_FOUND = 127;
const SIGNAL_BASE = 128;
/** In the LSB's codes for `status`, 1 to 3 are ways of not running, and 4 is "unknown". */
const LAST_DEAD_CODE = 3;
/** Far more than is shown, so that the cut which counts comes after redaction. */
const LINE_MAX_CHARS = 4000;

export function lastLine(outcome: Outcome): string | undefined {
  const line = outcome.kind === 'unstarted' ? undefined : outcome.lines.at(-1);
  return line && clip(printable(line).replace(/ {2,}/g, ' ').trim(), LINE_MAX_CHARS);
}

/** Null if the command succeeded. */
export function failureOf(command: ExecCommand, outcome: Outcome): ActuatorError | null {
  if (outcome.kind === 'exited' && outcome.code === 0) return null;
  const [kind, what] = sort(outcome);
  const line = lastLine(outcome);
  return new ActuatorError(kind, `the ${command} command ${what}${line ? `: ${line}` : ''}`);
}

export function observationOf(outcome: Outcome): Observation {
  const failure = failureOf('status', outcome);
  if (!failure) return { state: 'running' };
  const dead = outcome.kind === 'exited' && outcome.code <= LAST_DEAD_CODE;
  return { state: dead ? 'dead' : 'unknown', detail: failure.message };
}

function sort(outcome: Outcome): [FailureKind, string] {
  if (outcome.kind === 'unstarted') return ['permanent', `could not be run: ${outcome.why}`];
  if (outcome.kind === 'cut-short') return ['uncertain', outcome.why];
  const { code } = outcome;
  if (code === NOT_FOUND) return ['permanent', 'was not found'];
  if (code === NOT_EXECUTABLE) return ['denied', 'may not be executed'];
  const signal = Object.entries(constants.signals).find(([, number]) => number === code - SIGNAL_BASE);
  if (signal) return ['uncertain', `was killed by ${signal[0]}`];
  return [code === EX_TEMPFAIL ? 'transient' : code === EX_NOPERM ? 'denied' : 'permanent', `ended with code ${code}`];
}
