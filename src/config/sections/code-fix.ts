import type { CodeFixSettings } from '../../contracts/code-fix-settings.js';
import type { Section } from './section.js';

export const codeFix: Section<CodeFixSettings> = { resolve: () => ({}) };
