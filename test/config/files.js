import { mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import Ajv from 'ajv';
import t from 'tap';
import { parse } from 'yaml';
import { ConfigError } from '../../dist/config/problems.js';
import { loadSettings } from '../../dist/app/settings.js';

export const folder = realpathSync(mkdtempSync(join(tmpdir(), 'remedyd-config-')));
process.on('exit', () => rmSync(folder, { recursive: true, force: true }));

const schema = JSON.parse(readFileSync(new URL('../../contracts/config.schema.json', import.meta.url), 'utf8'));
const fitsSchema = new Ajv({ strictTypes: false }).compile(schema);

export function write(content, name = 'remedyd.yaml', mode = 0o644) {
  writeFileSync(join(folder, name), content, { mode });
  return join(folder, name);
}

/** Loads a configuration, and insists that the schema given to editors accepts it too. */
export function load(content, env = {}) {
  const file = write(content);
  const { settings, warnings } = loadSettings(file, env);
  if (typeof content === 'string' && !fitsSchema(parse(content, { merge: true }))) {
    throw new Error(`the JSON Schema refuses what the loader accepts: ${JSON.stringify(fitsSchema.errors)}`);
  }
  return { settings, warnings: warnings.map((line) => line.replace(`${file}:`, '')) };
}

/** The lines of the error, without the name of the file. */
export function problemsOf(content, env = {}) {
  const file = write(content);
  try {
    loadSettings(file, env);
    return [];
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    return error.message.split('\n').map((line) => line.replace(`${file}:`, '').trim());
  }
}

export const top = (yaml) => `${yaml}\ntargets: {}`;
export const target = (yaml) => `targets:\n  a: { ${yaml} }\n  b: { process: { command: x } }\n  watched:`;

/** Each case is a file, and the one line of its error. */
export function refuses(name, cases) {
  t.test(name, async (t) => {
    for (const [content, line] of cases) {
      const lines = problemsOf(content);
      t.match({ count: lines.length, lines }, { count: 1, lines: [line] }, String(line));
    }
  });
}
