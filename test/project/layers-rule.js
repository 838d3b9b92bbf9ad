// The ESLint rule that keeps the folders of src free of circles, and the capabilities apart. Types count too.
import { dirname, relative, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

const SRC = fileURLToPath(new URL('../../src', import.meta.url));
const BASE = ['text', 'contracts'];
const LIBRARIES = [...BASE, 'sys', 'payload'];

/** What each folder that is no capability may import. Each names only those above it. */
const FRAMES = {
  text: [],
  contracts: ['text'],
  engine: BASE,
  sys: BASE,
  payload: [...BASE, 'sys'],
  store: LIBRARIES,
  bus: LIBRARIES,
  client: [...LIBRARIES, 'bus'],
  config: LIBRARIES,
  api: [...LIBRARIES, 'engine'],
  cli: [...LIBRARIES, 'engine', 'config', 'api'],
  web: BASE,
  daemon: [...LIBRARIES, 'engine', 'store', 'bus', 'config', 'api', 'cli'],
};
const CAPABILITY = /^((rungs|detectors|features)\/[^/]+|repair\/(investigation|transforms|code-fix))(?=\/)/;
/** These put the rest together, and nothing else imports them. */
const ASSEMBLY = /^(app\/|index\.|(cli|web|proxy)\/main\.)/;

const unitOf = (path) => CAPABILITY.exec(path)?.[0] ?? path.split('/')[0];

function mayImport(from, to) {
  if (ASSEMBLY.test(from)) return true;
  if (ASSEMBLY.test(to)) return false;
  const [user, used] = [unitOf(from), unitOf(to)];
  if (user === used) return true;
  if (Object.hasOwn(FRAMES, user)) return FRAMES[user].includes(used);
  return Object.hasOwn(FRAMES, used) || (used === 'repair' && user.startsWith('repair/'));
}

export const layers = {
  meta: { messages: { layers: '{{user}} may not import {{used}}; see docs/architecture.md.' } },
  create(context) {
    const check = ({ source }) => {
      if (!source?.value?.startsWith('.')) return;
      const from = relative(SRC, context.filename);
      const to = relative(SRC, resolve(dirname(context.filename), source.value));
      if (!mayImport(from, to))
        context.report({ node: source, messageId: 'layers', data: { user: unitOf(from), used: unitOf(to) } });
    };
    return { 'ImportDeclaration, ExportNamedDeclaration, ExportAllDeclaration, ImportExpression, TSImportType': check };
  },
};
