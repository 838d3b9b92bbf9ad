import { constants } from 'node:fs';
import { open, realpath } from 'node:fs/promises';
import { join, relative, resolve, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { orElse } from '../../text/errors.js';
import { below } from '../paths.js';
import type { EvidenceDraft } from './evidence.js';
import { tracesIn, type Frame } from './stack.js';

const FILE_MAX_BYTES = 1024 * 1024;
const CONTEXT_LINES = 6;
const EXCERPTS_MAX = 4;
const FRAMES_TRIED_MAX = 100;

/** A trace is outside text and may name any file, so only what is plainly the target's own source code is read. */
const SOURCE = /\.(?:[cm]?[jt]sx?|py|rb|go|rs|java|kt|scala|php|cs|exs?|c|cc|cpp|h|swift|lua|pl)$/;
const NOT_OWN = /^(?:\..*|node_modules|vendor|(?:site|dist)-packages)$/;
const SECRET = /secret|credential|passw(?:or)?ds?\.|(?:^|[._-])(?:keys?|env|settings|config)\./i;

export interface SourceScope {
  /** The target's folder and its repository. */
  readonly roots: readonly string[];
  /** Files and folders inside them that are not to be read. */
  readonly excluded: readonly string[];
  /** The target runs elsewhere, as in a container, so only the end of a path in its traces matches a local file. */
  readonly remote: boolean;
}

const isInside = (folder: string, path: string): boolean => below(folder, path) !== null;

async function realPaths(paths: readonly string[]): Promise<string[]> {
  const real = await Promise.all(paths.map((path) => realpath(path).catch(() => null)));
  return real.filter((path) => path !== null);
}

/** The lines around the first few frames that lie in the target's own code. */
export async function readSources(
  outputs: readonly (readonly string[])[],
  scope: SourceScope,
): Promise<EvidenceDraft[]> {
  const roots = (await realPaths(scope.roots)).filter((root) => root !== sep);
  const excluded = await realPaths(scope.excluded);
  const frames = outputs.flatMap(tracesIn).flatMap((trace) => trace.frames);
  const drafts = new Map<string, EvidenceDraft>();
  for (const frame of frames.slice(0, FRAMES_TRIED_MAX)) {
    if (drafts.size === EXCERPTS_MAX) break;
    const found = await locate(frame, { roots, excluded, remote: scope.remote });
    const place = `${found?.name ?? ''}:${frame.line}`;
    if (!found || drafts.has(place)) continue;
    const lines = await linesAround(found.path, frame.line).catch(() => []);
    if (lines.length > 0)
      drafts.set(place, { kind: 'source', title: `source of ${place}`, lines, frame: { text: frame.text, place } });
  }
  return [...drafts.values()];
}

async function locate(
  { file }: Frame,
  { roots, excluded, remote }: SourceScope,
): Promise<{ path: string; name: string } | null> {
  const named = file.startsWith('file:') ? orElse(() => fileURLToPath(file), file) : file;
  const parts = named.split('/').filter(Boolean);
  const endings =
    remote && !parts.some((part) => NOT_OWN.test(part)) ? parts.map((_, at) => parts.slice(at).join('/')) : [];
  for (const root of roots) {
    // Links are resolved first, so every test below is of the file that would really be read.
    for (const path of await realPaths([resolve(root, named), ...endings.map((ending) => join(root, ending))])) {
      const name = relative(root, path);
      if (
        !isInside(root, path) ||
        !SOURCE.test(name) ||
        name.split(sep).some((part) => NOT_OWN.test(part) || SECRET.test(part))
      )
        continue;
      if (!excluded.some((each) => isInside(each, path) && !isInside(each, root))) return { path, name };
    }
  }
  return null;
}

async function linesAround(path: string, line: number): Promise<string[]> {
  // Without O_NONBLOCK, opening a FIFO would wait for a writer.
  const file = await open(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    const stats = await file.stat();
    if (!stats.isFile() || stats.size > FILE_MAX_BYTES) return [];
    const lines = (await file.readFile('utf8')).split(/\r?\n/);
    if (line < 1 || line > lines.length) return [];
    const from = Math.max(1, line - CONTEXT_LINES);
    return lines
      .slice(from - 1, line + CONTEXT_LINES)
      .map((text, at) => `${from + at === line ? '>' : ' '} ${from + at}: ${text}`);
  } finally {
    await file.close();
  }
}
