import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import type { NewSession } from '../../contracts/access-views.js';
import type { Role } from '../../contracts/words.js';
import { messageOf } from '../../text/errors.js';
import { keepToken, post, request, turnedAway } from './api.js';

export const Roles = createContext<readonly Role[]>([]);

/** It decides only what is shown: the daemon checks the role again. */
export function useRole(role: Role): boolean {
  return useContext(Roles).includes(role);
}

export async function signIn(proof: { code: string } | { token: string }): Promise<void> {
  try {
    const response = await request('/sessions', { method: 'POST', body: JSON.stringify(proof) }, null);
    keepToken(((await response.json()) as NewSession).token);
    turnedAway.set(null);
  } catch (error) {
    turnedAway.set(messageOf(error));
  }
}

/** The browser forgets the session even if the daemon cannot be told. */
export function signOut(): void {
  post('/session/end').catch(() => undefined);
  keepToken(null);
}
