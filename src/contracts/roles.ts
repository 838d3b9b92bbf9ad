import { sha256 } from '../text/digest.js';
import { ROLES, type Role } from './words.js';

/** The actor of the token in the state folder. */
export const ADMIN = 'admin';

const INCLUDES: Readonly<Record<Role, readonly Role[]>> = {
  diagnoser: ['diagnoser'],
  viewer: ['viewer'],
  operator: ['viewer', 'operator'],
  reviewer: ['viewer', 'reviewer'],
  admin: ROLES,
};

/** The roles that were given, and those that they include. */
export function withIncluded(given: readonly Role[]): Role[] {
  return ROLES.filter((role) => given.some((each) => INCLUDES[each].includes(role)));
}

/** Tokens are kept and compared only as this, so the time that a look-up takes says nothing about them. */
export function tokenDigest(token: string): string {
  return sha256(token);
}
