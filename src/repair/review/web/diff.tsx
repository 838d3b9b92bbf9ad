import type { VNode } from 'preact';
import { count } from '../../../web/parts/words.js';
import { labelOf } from '../diff-text.js';
import type { DiffFileView, DiffLineView, DiffView } from '../views.js';

type Pair = [before: DiffLineView | undefined, after: DiffLineView | undefined];

/** Puts each run of added lines beside the removed ones that it replaces. */
function pairsOf(lines: readonly DiffLineView[]): Pair[] {
  const pairs: Pair[] = [];
  let unmatched = 0;
  for (const line of lines) {
    if (line.kind === 'context') unmatched = pairs.push([line, line]);
    else if (line.kind === 'removed') pairs.push([line, undefined]);
    else {
      pairs[unmatched] = [pairs[unmatched]?.[0], line];
      unmatched += 1;
    }
  }
  return pairs;
}

function cell(line: DiffLineView | undefined, part: 'oldLine' | 'newLine' | 'text'): VNode {
  return <td class={`${part === 'text' ? 'code' : 'line'} ${line?.kind ?? 'absent'}`}>{line?.[part]}</td>;
}

function besideRows(lines: readonly DiffLineView[]): VNode[][] {
  return pairsOf(lines).map(([was, now]) => [
    cell(was, 'oldLine'),
    cell(was, 'text'),
    cell(now, 'newLine'),
    cell(now, 'text'),
  ]);
}

function stackedRows(lines: readonly DiffLineView[]): VNode[][] {
  return lines.map((line) => [cell(line, 'oldLine'), cell(line, 'newLine'), cell(line, 'text')]);
}

/** The style sheet shows one of the two: side by side where there is room. */
const LAYOUTS = [
  { name: 'beside', columns: ['gutter', 'text', 'gutter', 'text'], rowsOf: besideRows },
  { name: 'stacked', columns: ['gutter', 'gutter', 'text'], rowsOf: stackedRows },
];

function File({ file }: { file: DiffFileView }): VNode {
  return (
    <div class="diff">
      {LAYOUTS.map(({ name, columns, rowsOf }) => (
        <table key={name} class={name}>
          <caption>
            {labelOf(file)}
            {file.binary && ': binary, and not shown'}
          </caption>
          <colgroup>
            {columns.map((column, index) => (
              <col key={index} class={column} />
            ))}
          </colgroup>
          {file.hunks.map(({ header, lines }) => (
            <tbody key={header}>
              <tr>
                <td class="hunk" colSpan={columns.length}>
                  {header}
                </td>
              </tr>
              {rowsOf(lines).map((cells, index) => (
                <tr key={index}>{cells}</tr>
              ))}
            </tbody>
          ))}
        </table>
      ))}
    </div>
  );
}

export function Diff({ diff: { files, added, removed } }: { diff: DiffView }): VNode {
  return (
    <div class="stack">
      {files.map((file) => (
        <File key={labelOf(file)} file={file} />
      ))}
      <p class="muted small">
        {count(files.length, 'file')}: {count(added, 'line')} added, {removed} removed
      </p>
    </div>
  );
}
