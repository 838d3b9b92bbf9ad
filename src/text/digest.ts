import { hash } from 'node:crypto';

/** A short name for any JSON value, in which nothing of the value shows. */
export function digest(value: unknown): string {
  return hash('sha256', JSON.stringify(value), 'base64url').slice(0, 20);
}

export const sha256 = (content: string | Buffer): string => hash('sha256', content);
