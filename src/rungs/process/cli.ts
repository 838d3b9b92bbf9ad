import { once } from 'node:events';
import { existsSync, readdirSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { stateDir } from '../../cli/find.js';
import type { CommonOptions } from '../../cli/registry.js';
import { didYouMean } from '../../contracts/suggest.js';
import { followLog, logPath } from '../../sys/logs/logs-follow.js';
import { UserError } from '../../text/errors.js';
import { printable } from '../../text/printable.js';

const LINES_MAX = 10_000;

export async function logs(
  target: string,
  options: CommonOptions & { follow?: boolean; lines: string },
): Promise<void> {
  const lines = Number(options.lines);
  if (!/^\d+$/.test(options.lines) || lines > LINES_MAX) {
    throw new UserError(`--lines: expected a whole number from 0 to ${LINES_MAX}`, 2);
  }
  const folder = dirname(logPath(stateDir(options), 'any'));
  const files = existsSync(folder) ? readdirSync(folder) : [];
  const known = files.filter((file) => file.endsWith('.log')).map((file) => basename(file, '.log'));
  if (!known.includes(target)) {
    const hint =
      didYouMean(target, known) || '; only children and jobs have one, and "remedyd show" has the output of others';
    throw new UserError(`no target named "${target}" has a log in ${folder}${hint}`);
  }

  const { signal } = new AbortController();
  for await (const raw of followLog(logPath(dirname(folder), target), { lines, follow: !!options.follow, signal })) {
    const line = printable(raw);
    const taken = process.stdout.write(`${options.json ? JSON.stringify({ target, line }) : line}\n`);
    if (!taken) await once(process.stdout, 'drain');
  }
}
