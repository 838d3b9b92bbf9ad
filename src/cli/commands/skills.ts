import type { Registry } from '../registry.js';

export function registerSkills(_registry: Registry): void {}
