import js from '@eslint/js';
import globals from 'globals';
import tseslint from 'typescript-eslint';

const ADAPTERS = [
  'actuators',
  'api',
  'bus',
  'config',
  'detect',
  'notify',
  'repair',
  'skills',
  'account',
  'fleet',
  'store',
];
const OUTER = ['daemon', 'cli', 'client'];

/** Imports point inward: `folder` may not import from the `forbidden` folders of src. */
function layer(folder, forbidden, extraPatterns = []) {
  const inward = {
    regex: `^(\\.\\./)+(${forbidden.join('|')})/`,
    message: 'Imports point inward: adapters know the engine and the contracts, and only the daemon knows adapters.',
  };
  return {
    files: [`src/${folder}/**`],
    rules: { 'no-restricted-imports': ['error', { patterns: [inward, ...extraPatterns] }] },
  };
}

const noModules = { regex: '^[^.]', message: 'The engine is pure: it imports no package and nothing from Node.js.' };

export default tseslint.config(
  { ignores: ['dist', '.tap', '.cache'] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  {
    files: ['src/**/*.{ts,tsx}'],
    extends: [tseslint.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/switch-exhaustiveness-check': ['error', { considerDefaultExhaustiveForUnions: true }],
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
      '@typescript-eslint/no-confusing-void-expression': ['error', { ignoreArrowShorthand: true }],
    },
  },
  layer('contracts', ['engine', ...ADAPTERS, ...OUTER]),
  ...['payload', 'text', 'clock', 'net', 'os'].map((library) => layer(library, ['engine', ...ADAPTERS, ...OUTER])),
  layer('engine', ['clock', ...ADAPTERS, ...OUTER], [noModules]),
  ...ADAPTERS.map((adapter) => layer(adapter, [...ADAPTERS.filter((other) => other !== adapter), ...OUTER])),
  layer('web', ['engine', 'clock', 'net', ...ADAPTERS, 'daemon', 'cli']),
  {
    files: ['src/engine/**'],
    rules: { 'no-restricted-globals': ['error', 'Date', 'process', 'performance', 'setTimeout', 'setInterval'] },
  },
);
