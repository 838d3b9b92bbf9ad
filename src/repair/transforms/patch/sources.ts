import { isUtf8 } from 'node:buffer';
import { posix } from 'node:path';
import { messageOf } from '../../../text/errors.js';
import type { PrivateClone } from '../../delivery/clone.js';
import { RepositoryRefusal } from '../../delivery/refusal.js';
import { parseSource, type SourceFile } from './syntax.js';

const FILE_MAX_BYTES = 512 * 1024;
const TOTAL_MAX_BYTES = 32 * 1024 * 1024;
const SOURCE = /\.([cm]?[jt]s|[jt]sx)$/;
const NOT_THE_SERVICE =
  /(^|\/)(node_modules|dist|build|vendor|coverage|tests?|__tests__|__mocks__)\/|\.(test|spec|min|d)\.\w+$/;
const EXTENSIONS = ['.js', '.ts', '.mjs', '.cjs', '.mts', '.cts', '.jsx', '.tsx'];

/** The JavaScript and TypeScript of one commit, parsed as it is needed. */
export class Sources {
  /** By path, why a file could not be used. */
  readonly unreadable = new Map<string, string>();
  private readonly parsed = new Map<string, SourceFile>();

  constructor(private readonly contents: ReadonlyMap<string, Buffer>) {}

  file(path: string): SourceFile | undefined {
    const bytes = this.contents.get(path);
    if (bytes && !this.parsed.has(path) && !this.unreadable.has(path)) {
      try {
        if (!isUtf8(bytes)) throw new Error('it is not UTF-8');
        this.parsed.set(path, parseSource(path, bytes.toString('utf8')));
      } catch (error) {
        this.unreadable.set(path, messageOf(error));
      }
    }
    return this.parsed.get(path);
  }

  matching(pattern: RegExp): SourceFile[] {
    return [...this.contents].flatMap(([path, bytes]) => (pattern.test(bytes.toString()) && this.file(path)) || []);
  }

  imported(from: string, specifier: string): SourceFile | undefined {
    if (!specifier.startsWith('.')) return undefined;
    const path = posix.join(posix.dirname(from), specifier);
    const guesses = [
      path,
      path.replace(/\.([cm]?)js(x?)$/, '.$1ts$2'),
      ...[path, posix.join(path, 'index')].flatMap((stem) => EXTENSIONS.map((extension) => stem + extension)),
    ];
    return this.file(guesses.find((guess) => this.contents.has(guess)) ?? '');
  }
}

/** Reads from git's objects, so no link is followed and no filter runs. `also` is read wherever it lies. */
export async function readSources(clone: PrivateClone, commit: string, also?: string): Promise<Sources> {
  const { prefix } = clone.checkout;
  const listing = await clone.git(['ls-tree', '-r', '-l', '-z', commit], { maxBytes: 2 * TOTAL_MAX_BYTES });
  const blobs = [...listing.matchAll(/(?<=^|\0)100\d+ blob (\w+) +(\d+)\t([^\0]+)/g)]
    .map(([, id = '', size, path = '']) => ({ id, bytes: Number(size), path }))
    .filter(({ path, bytes }) => SOURCE.test(path) && bytes <= FILE_MAX_BYTES)
    .filter(
      ({ path }) => path === also || (path.startsWith(prefix) && !NOT_THE_SERVICE.test(path.slice(prefix.length))),
    );
  if (blobs.reduce((sum, blob) => sum + blob.bytes, 0) > TOTAL_MAX_BYTES)
    throw new RepositoryRefusal(
      'repository-too-large',
      "over 32 MiB of source: point repo.path at the service's own folder",
    );

  const input = blobs.map(({ id }) => `${id}\n`).join('');
  const batch = await clone.bytes(['cat-file', '--batch'], { input, maxBytes: 2 * TOTAL_MAX_BYTES });
  const contents = new Map<string, Buffer>();
  let at = 0;
  for (const { path, bytes } of blobs) {
    const start = batch.indexOf('\n', at) + 1;
    contents.set(path, batch.subarray(start, start + bytes));
    at = start + bytes + 1;
  }
  return new Sources(contents);
}
