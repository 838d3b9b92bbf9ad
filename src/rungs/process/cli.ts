import { once } from 'node:events';
import { existsSync, readdirSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { stateDir } from '../../cli/find.js';
import type { CommonOptions } from '../../cli/registry.js';
import { parseDuration } from '../../contracts/quantities.js';
import { didYouMean } from '../../contracts/suggest.js';
import { logPath } from '../../sys/logs/log-read.js';
import { followLog } from '../../sys/logs/logs-follow.js';
import { UserError } from '../../text/errors.js';
import { printable } from '../../text/printable.js';
import { isoTime, parseTime } from '../../text/time.js';

const LINES_MAX = 10_000;
const USUAL_LINES = 40;
const NO_TIME = '-'.padEnd(isoTime(0).length);

interface LogsOptions extends CommonOptions {
  readonly follow?: boolean;
  readonly lines?: string;
  readonly since?: string;
  readonly timestamps?: boolean;
}

function linesOf({ lines, since }: LogsOptions): number {
  if (lines === undefined) return since === undefined ? USUAL_LINES : Infinity;
  if (/^\d+$/.test(lines) && Number(lines) <= LINES_MAX) return Number(lines);
  throw new UserError(`--lines: expected a whole number from 0 to ${LINES_MAX}`, 2);
}

function sinceMsOf({ since }: LogsOptions): number | undefined {
  if (since === undefined) return undefined;
  const agoMs = parseDuration(since);
  // A small number is more likely minutes that lack their unit than a moment in 1970.
  const timeMs = agoMs === undefined ? !/^\s*[\d.]{1,8}\s*$/.test(since) && parseTime(since) : Date.now() - agoMs;
  if (typeof timeMs === 'number') return timeMs;
  throw new UserError('--since: expected a duration such as 10m, or a time with its zone such as 2027-01-31T08:00Z', 2);
}

export async function logs(target: string, options: LogsOptions): Promise<void> {
  const wanted = { lines: linesOf(options), sinceMs: sinceMsOf(options), follow: !!options.follow };
  const folder = dirname(logPath(stateDir(options), 'any'));
  const files = existsSync(folder) ? readdirSync(folder) : [];
  const known = files.filter((file) => file.endsWith('.log')).map((file) => basename(file, '.log'));
  if (!known.includes(target)) {
    const hint =
      didYouMean(target, known) || '; only children and jobs have one, and "remedyd show" has the output of others';
    throw new UserError(`no target named "${target}" has a log in ${folder}${hint}`);
  }

  for await (const { text, timeMs } of followLog(logPath(dirname(folder), target), wanted)) {
    const line = printable(text);
    const time = timeMs === null ? null : isoTime(timeMs);
    const plain = options.timestamps ? `${time ?? NO_TIME} ${line}` : line;
    const json = { target, ...(options.timestamps && { time }), line };
    const taken = process.stdout.write(`${options.json ? JSON.stringify(json) : plain}\n`);
    if (!taken) await once(process.stdout, 'drain');
  }
}
