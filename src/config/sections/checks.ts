import type { ChecksSettings } from '../../contracts/checks-settings.js';
import type { Section } from './section.js';

export const checks: Section<ChecksSettings> = { resolve: () => ({}) };
