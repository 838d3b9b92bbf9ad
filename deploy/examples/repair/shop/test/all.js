import { readdirSync } from 'node:fs';

for (const name of readdirSync(new URL('.', import.meta.url))) {
  if (name !== 'all.js') await import(`./${name}`);
}
