import { createHash } from 'node:crypto';

export function patchFingerprint(baseCommit: string, diff: string): string {
  return createHash('sha256').update(`${baseCommit}\n${diff}`).digest('hex');
}
