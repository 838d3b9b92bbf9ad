import type { Registry } from '../registry.js';

export function registerFleet(_registry: Registry): void {}
