import type { Registry } from '../registry.js';

export function registerCodeFix(_registry: Registry): void {}
