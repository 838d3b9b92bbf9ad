import type { Registry } from '../registry.js';

export function registerAccount(_registry: Registry): void {}
