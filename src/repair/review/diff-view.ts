import { parsePatch, type StructuredPatch, type StructuredPatchHunk } from 'diff';
import type { DiffFileView, DiffHunkView, DiffLineView, DiffView } from './views.js';

const HIDDEN = /(?!\t)[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;

/** Lays out a unified diff as git writes it. Throws if a hunk does not hold the lines that its header counts. */
export function diffView(unified: string): DiffView {
  const files = parsePatch(unified)
    .filter((file) => file.oldFileName !== undefined || file.newFileName !== undefined)
    .map(fileView);
  const lines = files.flatMap((file) => file.hunks).flatMap((hunk) => hunk.lines);
  const count = (kind: DiffLineView['kind']): number => lines.filter((line) => line.kind === kind).length;
  return { files, added: count('added'), removed: count('removed') };
}

function fileView(file: StructuredPatch): DiffFileView {
  return {
    oldPath: file.isCreate ? null : pathOf(file.oldFileName, /^a\//),
    newPath: file.isDelete ? null : pathOf(file.newFileName, /^b\//),
    binary: file.isBinary ?? false,
    hunks: file.hunks.map(hunkView),
  };
}

function pathOf(name: string | undefined, prefix: RegExp): string | null {
  return name === undefined || name === '/dev/null' ? null : visible(name.replace(prefix, ''));
}

function hunkView({ oldStart, oldLines, newStart, newLines, lines }: StructuredPatchHunk): DiffHunkView {
  let [oldLine, newLine] = [oldStart, newStart];
  const side = (start: number, count: number): string => `${count === 0 ? start - 1 : start},${count}`;
  return {
    header: `@@ -${side(oldStart, oldLines)} +${side(newStart, newLines)} @@`,
    lines: lines
      .filter((line) => !line.startsWith('\\'))
      .map((line) => {
        const kind = line.startsWith('+') ? 'added' : line.startsWith('-') ? 'removed' : 'context';
        return {
          kind,
          oldLine: kind === 'added' ? null : oldLine++,
          newLine: kind === 'removed' ? null : newLine++,
          text: visible(line.slice(1).replace(/^\uFEFF|\r$/g, '')),
        };
      }),
  };
}

function visible(text: string): string {
  return text.replace(
    HIDDEN,
    (char) => `<U+${(char.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, '0')}>`,
  );
}
