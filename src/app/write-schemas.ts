// The program behind `npm run contracts`.
import { writeFileSync } from 'node:fs';
import { jsonSchemaFiles } from './json-schemas.js';

for (const [file, text] of jsonSchemaFiles()) writeFileSync(new URL(`../../contracts/${file}`, import.meta.url), text);
