import type { InvestigationSettings } from '../../contracts/investigation-settings.js';
import type { Section } from './section.js';

export const investigation: Section<InvestigationSettings> = { resolve: () => ({}) };
