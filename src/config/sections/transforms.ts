import type { TransformsSettings } from '../../contracts/transforms-settings.js';
import type { Section } from './section.js';

export const transforms: Section<TransformsSettings> = { resolve: () => ({}) };
