import { readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import Ajv from 'ajv';
import t from 'tap';
import { parse } from 'yaml';
import { loadSettings } from '../../dist/app/settings.js';
import { CONTRACTS, jsonSchemaFiles } from '../../dist/app/json-schemas.js';

const folder = fileURLToPath(new URL('../../contracts', import.meta.url));
const read = (...parts) => readFileSync(join(folder, ...parts), 'utf8');

t.test('the files on disk are current', async (t) => {
  const files = jsonSchemaFiles();
  t.strictSame(
    readdirSync(folder)
      .filter((name) => name.endsWith('.schema.json'))
      .sort(),
    [...files.keys()].sort(),
  );
  for (const [name, text] of files) t.ok(read(name) === text, `${name} is what npm run contracts writes`);
});

for (const [name, schema] of Object.entries(CONTRACTS)) {
  t.test(`examples of ${name}`, async (t) => {
    const validate = new Ajv({ strictTypes: false }).compile(JSON.parse(read(`${name}.schema.json`)));
    for (const kind of ['valid', 'invalid']) {
      const files = readdirSync(join(folder, 'examples', name, kind));
      t.ok(files.length >= 2, `there are ${kind} examples`);
      for (const file of files) {
        const text = read('examples', name, kind, file);
        const data = name === 'config' ? parse(text, { merge: true }) : JSON.parse(text);
        t.equal(validate(data), kind === 'valid', `JSON Schema: ${kind}/${file}`);
        if (name === 'config') {
          // The loader fills in variables before zod sees them.
          const load = () => loadSettings(join(folder, 'examples', name, kind, file), {});
          if (kind === 'valid') t.doesNotThrow(load, `loader: ${file}`);
          else t.throws(load, { name: 'ConfigError' }, `loader: ${file}`);
        } else {
          t.equal(schema.safeParse(data).success, kind === 'valid', `zod: ${kind}/${file}`);
        }
      }
    }
  });
}
