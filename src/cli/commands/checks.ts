import type { Registry } from '../registry.js';

export function registerChecks(_registry: Registry): void {}
