import { clip, printable } from '../../text/printable.js';
import type { DeliveryRequest } from './types.js';

const TITLE_MAX_CHARS = 72;
const DESCRIPTION_MAX_CHARS = 8000;

export const trailerOf = (fingerprint: string): string => `Remedyd-Patch: ${fingerprint}`;

export function branchOf({ id, patch }: DeliveryRequest): string {
  return `remedyd/${id.replace(/[^\w-]+/g, '-').slice(0, 60)}-${patch.fingerprint.slice(0, 12)}`;
}

/**
 * GitHub acts on mentions, references and instructions to CI even in a commit message, where nothing can be escaped.
 * Their signs are replaced by full-width ones, which read the same and mean nothing to it.
 */
function inert(line: string): string {
  return printable(line).replace(/[@#`<[]|(?<=\bGH)-(?=\d)|:(?=\/\/)|(?<=\bwww)\./gi, (sign) =>
    String.fromCharCode(sign.charCodeAt(0) + 0xfee0),
  );
}

export function commitTextOf({ title, description, patch }: DeliveryRequest): {
  title: string;
  commit: string;
  body: string;
} {
  const subject = clip(inert(title).trim(), TITLE_MAX_CHARS) || 'Accept a changed payload';
  const lines = clip(description, DESCRIPTION_MAX_CHARS).split(/\r?\n/).map(inert);
  const origin = `Prepared by remedyd on ${patch.baseCommit} and approved by a reviewer.`;
  const trailer = trailerOf(patch.fingerprint);
  // Quoted, no line of it can pass for a trailer.
  const quoted = lines.map((line) => `> ${line}`.trimEnd());
  return {
    title: subject,
    commit: [subject, '', ...quoted, '', origin, '', trailer, ''].join('\n'),
    body: ['```text', ...lines, '```', '', origin, '', trailer].join('\n'),
  };
}
