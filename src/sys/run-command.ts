import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import type { ExecSettings } from '../contracts/rung-settings.js';
import { formatDuration } from '../text/duration.js';
import { codeOf } from '../text/errors.js';
import { withinAwake } from './awake-timeout.js';
import { environmentOf, type Facts } from './command-facts.js';
import { childEnvironment } from './environment.js';
import { signalGroup } from './signals.js';

const OUTPUT_MAX_BYTES = 64 * 1024;
const NEWLINE = 0x0a;

/**
 * Runs its arguments, and follows their output with the mark from its first line of input and their exit code.
 * The output goes through `cat`, and is thrown away once we stop reading or die. So neither a command that is under way
 * nor a service that it left in the background ever writes to a closed pipe, or fills a file that nobody trims.
 */
const WRAPPER = `
read -r remedyd_mark
read -r remedyd_facts
{
  printf '%s\\n' "$remedyd_facts" 2>/dev/null | (exec "$@") 2>&1
  printf '\\n%s %s\\n' "$remedyd_mark" $?
} | { command -p cat; command -p cat >/dev/null; }`;

export type Outcome =
  /** `code` is as a shell gives it: 126 or 127 if it could not be run, 128 and the signal's number if it was killed. */
  | { readonly kind: 'exited'; readonly code: number; readonly lines: readonly string[] }
  | { readonly kind: 'unstarted'; readonly why: string }
  | { readonly kind: 'cut-short'; readonly why: string; readonly lines: readonly string[] };

/** The end of a stream of any length. */
class Tail {
  #bytes = Buffer.alloc(0);
  #cut = false;

  add(chunk: Buffer): void {
    const all = Buffer.concat([this.#bytes, chunk]);
    this.#cut ||= all.length > OUTPUT_MAX_BYTES;
    this.#bytes = all.subarray(-OUTPUT_MAX_BYTES);
  }

  /** Takes off the line that begins with `mark` and all that follows, and gives the rest of that line. */
  takeMarked(mark: string): string | null {
    const start = this.#bytes.indexOf(`\n${mark} `);
    const end = start < 0 ? -1 : this.#bytes.indexOf(NEWLINE, start + 1);
    if (end < 0) return null;
    const rest = this.#bytes.toString('latin1', start + mark.length + 2, end);
    this.#bytes = this.#bytes.subarray(0, start);
    return rest;
  }

  /** A line that lost its start is left out: half of a secret would not be recognised as one. */
  lines(): string[] {
    const lines = this.#bytes.toString().split(/\r?\n/);
    return lines.slice(this.#cut ? 1 : 0).filter((line) => line.trim() !== '');
  }
}

/** Runs one declared command in a process group of its own, which is killed at the time limit or on `cancel`. */
export function run(
  argv: readonly string[],
  exec: Pick<ExecSettings, 'cwd' | 'env' | 'timeoutMs'>,
  facts: Facts<string>,
  cancel: AbortSignal,
): Promise<Outcome> {
  if (cancel.aborted) return Promise.resolve({ kind: 'unstarted', why: 'it was called off' });
  const start = (signal: AbortSignal): Promise<Outcome> =>
    new Promise<Outcome>((resolve, reject) => {
      const child = spawn('/bin/sh', ['-c', WRAPPER, 'sh', ...argv], {
        cwd: exec.cwd,
        env: { ...childEnvironment(exec), ...environmentOf(facts) },
        detached: true,
        stdio: ['pipe', 'pipe', 'ignore'],
      });
      child.on('error', reject);
      const { pid } = child;
      if (pid === undefined) return;

      const mark = randomUUID();
      const tail = new Tail();
      const end = (outcome: Outcome): void => {
        signal.removeEventListener('abort', onAbort);
        child.off('close', onClose).unref();
        child.stdout.off('data', onOutput).destroy();
        resolve(outcome);
      };
      const cutShort = (why: string): void => {
        signalGroup(pid, 'SIGKILL');
        end({ kind: 'cut-short', why, lines: tail.lines() });
      };
      const onAbort = (): void =>
        cutShort(cancel.aborted ? 'was called off' : `did not end within ${formatDuration(exec.timeoutMs)}`);
      const onClose = (): void => cutShort(`was killed by ${child.signalCode ?? 'a signal'}`);
      const onOutput = (chunk: Buffer): void => {
        tail.add(chunk);
        const code = tail.takeMarked(mark);
        if (code !== null) end({ kind: 'exited', code: Number(code), lines: tail.lines() });
      };

      signal.addEventListener('abort', onAbort);
      child.on('close', onClose);
      child.stdout.on('data', onOutput).on('error', () => undefined);
      child.stdin.on('error', () => undefined).end(`${mark}\n${JSON.stringify(facts)}\n`);
    }).catch((error: unknown) => ({ kind: 'unstarted', why: whyUnstarted(error, exec.cwd) }));
  return withinAwake(exec.timeoutMs, start, cancel);
}

/** Node's own messages quote the arguments and the environment. */
function whyUnstarted(error: unknown, cwd: string): string {
  if (!existsSync(cwd)) return `the working directory ${cwd} does not exist`;
  return `the system refused to start it in ${cwd} (${codeOf(error) ?? 'no reason given'})`;
}
