import type { DiffFileView, DiffView } from './views.js';

const SIGNS = { context: ' ', added: '+', removed: '-' };

export function labelOf({ oldPath, newPath }: DiffFileView): string {
  if (oldPath === null) return `${newPath ?? ''} (new)`;
  if (newPath === null) return `${oldPath} (deleted)`;
  return oldPath === newPath ? newPath : `${oldPath} → ${newPath}`;
}

/** For a terminal. A blank line stands between two files. */
export function renderDiff({ files }: DiffView): string[] {
  const number = (line: number | null): string => String(line ?? '').padStart(4);
  return files.flatMap((file, at) => [
    ...(at > 0 ? [''] : []),
    labelOf(file),
    ...file.hunks.flatMap(({ header, lines }) => [
      header,
      ...lines.map((line) => `${number(line.oldLine)} ${number(line.newLine)} ${SIGNS[line.kind]} ${line.text}`),
    ]),
  ]);
}
