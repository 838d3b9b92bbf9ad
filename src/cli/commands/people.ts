import type { Registry } from '../registry.js';

export function registerPeople(_registry: Registry): void {}
