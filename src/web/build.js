// Bundles the Health page into dist/web. Types are checked apart, by `tsc -p src/web`.
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

await build({
  absWorkingDir: fileURLToPath(new URL('.', import.meta.url)),
  entryPoints: [{ in: 'main.tsx', out: 'app' }, { in: 'styles/app.css', out: 'app' }, 'index.html', 'icon.svg'],
  outdir: '../../dist/web',
  loader: { '.html': 'copy', '.svg': 'copy' },
  tsconfig: 'tsconfig.json',
  bundle: true,
  minify: true,
  format: 'esm',
  target: ['chrome111', 'firefox115', 'safari16.4'],
  logLevel: 'warning',
});
