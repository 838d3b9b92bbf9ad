import type { Registry } from '../registry.js';

export function registerTransforms(_registry: Registry): void {}
