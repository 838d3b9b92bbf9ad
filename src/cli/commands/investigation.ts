import type { Registry } from '../registry.js';

export function registerInvestigation(_registry: Registry): void {}
