import { readFile, stat } from 'node:fs/promises';
import { isScalar, LineCounter, parseDocument, Scalar, visit } from 'yaml';
import { codeOf, messageOf } from '../../../../text/errors.js';
import { Unreadable } from './interpolate.js';

const MAX_FILE_BYTES = 1024 * 1024;
const MAX_ALIASES = 10_000;

/** A number such as 1.10 or 0755, which each version of Compose turns into different text. */
export class OddNumber {
  constructor(readonly source: string) {}
}

/** A value under a tag such as `!reset`. */
export class Tagged {
  constructor(readonly tag: string) {}
}

/** Null if there is no such file. */
export async function readText(path: string): Promise<string | null> {
  try {
    const stats = await stat(path);
    if (!stats.isFile()) throw new Error('it is not a regular file');
    if (stats.size > MAX_FILE_BYTES) throw new Error('it is larger than 1 MiB');
    const bytes = await readFile(path);
    const encoding = { fffe: 'utf-16le', feff: 'utf-16be' }[bytes.toString('hex', 0, 2)] ?? 'utf-8';
    return new TextDecoder(encoding, { fatal: true }).decode(bytes).replace(/\r\n?/g, '\n');
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return null;
    throw new Unreadable(`${path} cannot be read: ${messageOf(error)}`);
  }
}

export async function readRequired(path: string): Promise<string> {
  const text = await readText(path);
  if (text === null) throw new Unreadable(`${path} does not exist where remedyd runs`);
  return text;
}

/** Mappings come as Maps, and numbers and booleans as text, which is what an interpolated one would be. */
export async function readYaml(path: string): Promise<unknown> {
  const lineCounter = new LineCounter();
  const document = parseDocument(await readRequired(path), { merge: true, prettyErrors: false, lineCounter });
  const [error] = document.errors;
  if (error) {
    // The parser's own message may quote the line, and with it a secret.
    const why = error.code.toLowerCase().replaceAll('_', ' ');
    throw new Unreadable(`line ${lineCounter.linePos(error.pos[0]).line} of ${path} is not valid YAML (${why})`);
  }
  visit(document, {
    Value(place, node) {
      if (node.tag?.startsWith('!')) return Object.assign(new Scalar(new Tagged(node.tag)), { anchor: node.anchor });
      if (!isScalar(node)) return undefined;
      const { value, source = '' } = node;
      if (typeof value !== 'number' && typeof value !== 'boolean') return undefined;
      if (place === 'key' || source === String(value)) node.value = source;
      else node.value = typeof value === 'boolean' ? String(value) : new OddNumber(source);
      return undefined;
    },
  });
  try {
    return document.toJS({ mapAsMap: true, maxAliasCount: MAX_ALIASES });
  } catch (cause) {
    throw new Unreadable(`${path} is not valid YAML: ${messageOf(cause)}`);
  }
}
