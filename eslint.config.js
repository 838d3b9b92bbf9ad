import js from '@eslint/js';
import globals from 'globals';
import tseslint from 'typescript-eslint';
import { layers } from './test/project/layers-rule.js';

const noModules = { regex: '^[^.]', message: 'The engine is pure: it imports no package and nothing from Node.js.' };

export default tseslint.config(
  { ignores: ['dist', '.tap', '.cache'] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  {
    files: ['src/**/*.{ts,tsx}'],
    extends: [tseslint.configs.strictTypeChecked],
    languageOptions: { parserOptions: { project: ['tsconfig.json', 'src/web/tsconfig.json'] } },
    plugins: { remedyd: { rules: { layers } } },
    rules: {
      'remedyd/layers': 'error',
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/switch-exhaustiveness-check': ['error', { considerDefaultExhaustiveForUnions: true }],
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
      '@typescript-eslint/no-confusing-void-expression': ['error', { ignoreArrowShorthand: true }],
      // A capability adds its part to a frame's type by extending an interface.
      '@typescript-eslint/no-empty-object-type': ['error', { allowInterfaces: 'always' }],
    },
  },
  {
    files: ['src/engine/**'],
    rules: {
      'no-restricted-imports': ['error', { patterns: [noModules] }],
      'no-restricted-globals': ['error', 'Date', 'process', 'performance', 'setTimeout', 'setInterval'],
    },
  },
);
