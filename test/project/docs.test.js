import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import t from 'tap';
import { REASONS } from '../../dist/engine/reasons.js';
import { createSite } from '../rigs/daemon.js';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const read = (path) => readFileSync(join(ROOT, path), 'utf8');
const PAGES = [
  'README.md',
  ...['docs', 'adr'].flatMap((folder) => readdirSync(join(ROOT, folder)).map((name) => join(folder, name))),
].filter((path) => path.endsWith('.md'));

t.test('the manual lists every reason, in the words that the daemon uses', async (t) => {
  const rows = [...read('docs/reasons.md').matchAll(/^\| `([\w-]+)` +\| (.*?) +\|$/gm)];
  t.same(Object.fromEntries(rows.map(([, reason, words]) => [reason, words])), REASONS);
});

t.test('every link between pages leads somewhere', async (t) => {
  const anchorsOf = (path) =>
    [...read(path).matchAll(/^#+ (.*)$/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const broken = PAGES.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].flatMap(([link, file, anchor]) => {
      const path = file === '' ? page : join(dirname(page), file);
      return existsSync(join(ROOT, path)) && (!anchor || anchorsOf(path).includes(anchor)) ? [] : [`${page}: ${link}`];
    }),
  );
  t.same(broken, []);
});

t.test("the README's configuration is valid", async (t) => {
  const site = await createSite(t);
  site.write('remedyd.yaml', /```yaml\n(.*?)```/s.exec(read('README.md'))[1]);
  t.match(await site.cli('check'), { code: 0, stdout: /is valid, with 2 targets/ });
});
