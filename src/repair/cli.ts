import { setTimeout as delay } from 'node:timers/promises';
import type { CommonOptions } from '../cli/registry.js';
import { call } from '../cli/remote.js';

const POLL_MS = 200;

export const incidentPath = (id: string): string => `/incidents/${encodeURIComponent(id.replace(/^#/, ''))}`;

/** Reads `path` again after a short pause. */
export async function poll<View>(options: CommonOptions, path: string): Promise<View> {
  await delay(POLL_MS);
  return call<View>(options, 'GET', path);
}
