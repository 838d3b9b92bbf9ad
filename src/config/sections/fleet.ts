import type { FleetSettings } from '../../contracts/fleet-settings.js';
import type { Section } from './section.js';

export const fleet: Section<FleetSettings> = { resolve: () => ({}) };
