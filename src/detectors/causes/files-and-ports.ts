import { readFile, realpath, stat } from 'node:fs/promises';
import { delimiter, resolve } from 'node:path';
import type { ProcessSettings, Target } from '../../contracts/settings.js';
import { digest } from '../../text/digest.js';

const WORDS_MAX = 64;
const LISTENING = /^ *\d+: \w+:(\w{4}) \S+ 0A /gm;
/** A program's own output changes at every start, and is no sign that somebody mended it. */
const REDIRECTION = /\d?>+&? *\S+/g;
const WRITTEN = /\.(?:log|out|err|pid|sock|lock|db|sqlite3?)$/;

/** Whatever in the command may name its program or a script, and the manifest that `npm start` or `node .` reads. */
function pathsIn({ argv, cwd, env }: ProcessSettings): string[] {
  const words = [...argv.slice(0, 1), ...argv.slice(1).flatMap((arg) => [arg, ...wordsOf(arg)])]
    .filter((word) => word !== '' && !word.startsWith('-') && !WRITTEN.test(word))
    .slice(0, WORDS_MAX);
  const program = (argv[1] === '-c' ? wordsOf(argv[2] ?? '').find((word) => word !== 'exec') : argv[0]) ?? '';
  const folders = (env.PATH ?? process.env.PATH ?? '').split(delimiter);
  return [...words, 'package.json', ...folders.map((folder) => resolve(cwd, folder, program))].map((path) =>
    resolve(cwd, path),
  );
}

function wordsOf(script: string): string[] {
  return script
    .replace(REDIRECTION, ' ')
    .split(/[\s;&|()"'=]+/)
    .filter((word) => word !== '');
}

/** A folder changes with every file that is made in it, so only which folder it is counts. */
async function stampOfFile(path: string): Promise<number[] | null> {
  const found = await stat(path).catch(() => null);
  return found && (found.isFile() ? [found.ino, found.size, found.mtimeMs, found.mode] : [found.ino]);
}

/** It differs once the target's program, script or declared files have changed, or a symlink to them was turned. */
export async function fileStamp({ process: own, files }: Target): Promise<string> {
  const paths = [...(own ? pathsIn(own) : []), ...files.flatMap(({ path, from }) => [path, from])];
  const stamps = await Promise.all([own && realpath(own.cwd).catch(() => null), ...paths.map(stampOfFile)]);
  return digest(stamps);
}

/** The TCP ports that something on this machine listens on, found without connecting to any. Empty without /proc. */
export async function listeningPorts(): Promise<Set<number>> {
  const tables = await Promise.all(
    ['tcp', 'tcp6'].map((table) => readFile(`/proc/net/${table}`, 'latin1').catch(() => '')),
  );
  return new Set([...tables.join('').matchAll(LISTENING)].map(([, port = '']) => parseInt(port, 16)));
}
