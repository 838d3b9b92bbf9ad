import type { AccessSettings } from '../../contracts/access-settings.js';
import type { Section } from './section.js';

export const access: Section<AccessSettings> = { resolve: () => ({}) };
