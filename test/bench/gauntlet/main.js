import { component } from '../../rigs/components.js';
import { describeMachine, Report } from '../report.js';
import { confine } from '../scope.js';
import { FAULTS } from './faults.js';
import { printTables } from './tables.js';
import { TOOLS } from './tools.js';
import { runTrial } from './trial.js';

const SIDE_BY_SIDE = 15;

function refuse(why) {
  console.error(
    `${why}\nusage: npm run gauntlet -- [${Object.keys(FAULTS).join('|')}]... [${Object.keys(TOOLS).join('|')}]...`,
  );
  process.exit(2);
}

/** The entries that the arguments name, or all if they name none. */
function chosen(table, words) {
  const named = Object.entries(table).filter(([name]) => words.includes(name));
  return named.length > 0 ? named : Object.entries(table);
}

async function obtainTools(report, entries) {
  const tools = [];
  for (const [name, tool] of entries) {
    const program = tool.component && (await report.optional(name, () => component(tool.component)));
    if (program !== null) tools.push({ ...tool, name, program });
  }
  return tools;
}

/** Supervisors start one at a time, so that a burst of starts does not starve the trials that are under way. */
let lastStart = Promise.resolve();
function inTurn(start) {
  const started = lastStart.then(start);
  lastStart = started.catch(() => undefined);
  return started;
}

async function runCell(cell) {
  const label = `${cell.fault.title}: ${cell.tool.name}`;
  try {
    Object.assign(cell, await runTrial(cell.fault, cell.tool, inTurn));
    const pages = new Set(cell.pages.map(({ summary }) => `\n  page: ${summary}`));
    console.error(`measured ${label}${[...pages].join('')}`);
  } catch (error) {
    cell.error = error;
    process.exitCode = 1;
    console.error(`could not measure ${label}: ${error.message}`);
  }
}

async function runCells(cells, atOnce) {
  const queue = cells.values();
  const work = async () => {
    for (const cell of queue) await runCell(cell);
  };
  await Promise.all(Array.from({ length: atOnce }, work));
}

const words = process.argv.slice(2);
const unknown = words.find((word) => !Object.hasOwn(FAULTS, word) && !Object.hasOwn(TOOLS, word));
if (unknown !== undefined) refuse(`"${unknown}" is neither a fault nor a tool`);
if (process.platform !== 'linux') refuse('the gauntlet reads /proc, so it needs Linux');

confine();
const report = new Report();
const machine = describeMachine();
const tools = await obtainTools(report, chosen(TOOLS, words));
const cells = chosen(FAULTS, words).flatMap(([, fault]) => tools.map((tool) => ({ fault, tool })));
const [solitary, sociable] = [true, false].map((want) => cells.filter(({ fault }) => !!fault.alone === want));
await runCells(sociable, SIDE_BY_SIDE);
await runCells(solitary, 1);
report.paragraph(`${machine}\nSupervisors: ${tools.map((tool) => tool.title(tool.program)).join(', ')}.`);
printTables(report, tools, cells);
