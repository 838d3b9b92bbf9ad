import type { Finding, Investigation } from '../contracts/investigation-views.js';
import { table } from './output.js';

const credit = (model: string | null): string => (model === null ? '' : ` (suggested by ${model})`);
const told = ({ summary, cites, model }: Finding): string => `${summary} [${cites.join(', ')}]${credit(model)}`;

/** Indented, to stand under a heading. With `cited`, the lines of the exhibits that findings cite are printed too. */
export function renderInvestigation(investigation: Investigation | null, { cited = false } = {}): string[] {
  if (!investigation) return [];
  const { state, why, cause, remedy, findings, exhibits, gaps, modelTries } = investigation;
  if (!remedy) return [`  ${state}${why === null ? '' : `: ${why}`}`];
  const rows = [
    ['Cause', cause ? told(cause) : 'None was found.'],
    ['Remedy', `${remedy.summary}${credit(remedy.model)}`],
    ...(remedy.next.startsWith('show ') ? [] : [['Next', `remedyd ${remedy.next}`]]),
    ...findings.slice(cause ? 1 : 0).map((finding) => ['Also', told(finding)]),
    ...gaps.map((gap) => ['Unread', gap]),
    ...modelTries.map(({ model, outcome, detail }) => [
      'Model',
      `${model}: ${outcome}${detail === null ? '' : ` (${detail})`}`,
    ]),
  ];
  const ids = new Set(findings.flatMap(({ cites }) => cites));
  return [
    ...table(rows, '  '),
    ...exhibits.flatMap(({ id, kind, title, lines }) => [
      `  ${id} ${title}`,
      ...(ids.has(id) && (cited || kind === 'source') ? lines.map((line) => `    | ${line}`) : []),
    ]),
  ];
}
