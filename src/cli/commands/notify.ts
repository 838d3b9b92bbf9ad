import type { Registry } from '../registry.js';

export function registerNotify(_registry: Registry): void {}
