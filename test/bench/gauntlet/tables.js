import { count } from '../report.js';

const sum = (cells, field) => count(cells.reduce((total, cell) => total + cell[field], 0));
const share = (cells, test) => `${cells.filter(test).length} of ${cells.length}`;
const told = ({ pages }) => pages.length > 0;
const recovered = ({ recoveryMs }) => recoveryMs !== null;

function totalsRow(tool, cells) {
  const [needed, unneeded] = [true, false].map((want) => cells.filter(({ fault }) => !!fault.needsPerson === want));
  return [
    tool.name,
    share(cells, recovered),
    sum(cells, 'needless'),
    sum(cells, 'failed'),
    share(needed, told),
    share(unneeded, told),
  ];
}

function cellRow(cell) {
  const head = `${cell.fault.title}: ${cell.tool.name}`;
  if (cell.error) return [head, 'not measured', '-', '-', '-', '-'];
  return [
    head,
    recovered(cell) ? 'yes' : 'NO',
    recovered(cell) ? (cell.recoveryMs / 1000).toFixed(2) : '-',
    count(cell.needless),
    count(cell.failed),
    told(cell) ? 'yes' : cell.fault.needsPerson ? 'NO' : 'no',
  ];
}

/** A cell is the result of a trial, or its `error`, with its `fault` and `tool`. */
export function printTables(report, tools, cells) {
  const measured = (tool) => cells.filter((cell) => cell.tool === tool && !cell.error);
  report.table(
    ['Supervisor', 'Recovered', 'Needless restarts', 'Failed requests', 'Told when needed', 'Told when not'],
    tools.map((tool) => totalsRow(tool, measured(tool))),
  );
  report.table(
    ['Fault and supervisor', 'Recovered', 'Serves again, s', 'Needless restarts', 'Failed requests', 'Person told'],
    cells.map(cellRow),
  );
}
