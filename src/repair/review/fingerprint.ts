import { sha256 } from '../../text/digest.js';

export function patchFingerprint(baseCommit: string, diff: string): string {
  return sha256(`${baseCommit}\n${diff}`);
}
