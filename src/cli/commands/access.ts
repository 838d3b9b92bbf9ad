import type { Registry } from '../registry.js';

export function registerAccess(_registry: Registry): void {}
