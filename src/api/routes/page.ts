import { readFile } from 'node:fs/promises';
import { digest } from '../../text/digest.js';
import type { Route } from '../route.js';

const FILES = [
  ['/', 'index.html', 'text/html', 'The Health page.'],
  ['/app.js', 'app.js', 'text/javascript', "The page's script."],
  ['/app.css', 'app.css', 'text/css', "The page's styles."],
  ['/icon.svg', 'icon.svg', 'image/svg+xml', "The page's icon."],
] as const;

/** The files are read for each request, so a daemon that nobody looks at holds none of them. */
export const PAGE_ROUTES: readonly Route[] = FILES.map(([path, file, type, summary]) => ({
  method: 'GET',
  path,
  role: null,
  summary,
  response: type,
  async answer({ header }) {
    const text = await readFile(new URL(`../../web/${file}`, import.meta.url), 'utf8');
    const headers = { etag: `"${digest(text)}"`, 'cache-control': 'no-cache' };
    const fresh = header('if-none-match')?.includes(headers.etag);
    return { status: fresh ? 304 : 200, headers, type: `${type}; charset=utf-8`, text: fresh ? '' : text };
  },
}));
