import { formatProblems, type KeyPath, type Problem, type Quote } from './problems.js';
import { decode, readBytes } from './read-text.js';
import { IGNORED_KEY } from './schema/top.js';
import type { SectionKeys } from './section.js';
import { parseSyntax } from './syntax.js';
import { YamlTree } from './tree.js';
import { fillVariables, type Env, type Filled } from './variables.js';

/** A file's content with its variables filled in, and the way back from a key to its line. */
export interface Source {
  readonly data: Record<string, unknown>;
  readonly problems: readonly Problem[];
  /** Each value that refers to a variable. */
  readonly filled: readonly Filled[];
  readonly quote: Quote;
  readonly format: (problems: readonly Problem[]) => string[];
}

export function readSource(file: string, env: Env, sections: readonly SectionKeys[]): Source {
  const isInCommand = under(sections.flatMap(({ commands }) => commands ?? []));
  const isUntyped = under(sections.flatMap(({ untyped }) => untyped ?? []));
  const tree = new YamlTree(file, parseSyntax(file, decode(readBytes(file))));
  const problems: Problem[] = [];
  const variablesAt = new Map<string, Filled>();

  const read = (written: string, path: KeyPath, typed: unknown): unknown => {
    if (isUntyped(path) && isExact(typed)) return typed;
    if (written.includes('\uFFFD')) problems.push({ path, message: 'is not valid UTF-8; save the file as UTF-8' });
    if (isInCommand(path)) return written;
    const { text, names, faults } = fillVariables(written, env);
    problems.push(...faults.map((message) => ({ path, message })));
    if (names.length > 0) variablesAt.set(JSON.stringify(path), { text, names, faults });
    return text;
  };
  const entries = [...tree.top()].filter(([key]) => !IGNORED_KEY.test(key));
  const data = Object.fromEntries(entries.map(([key, entry]) => [key, tree.valueOf(entry, [key], read)]));

  return {
    data,
    problems: [...tree.problems, ...problems],
    filled: [...variablesAt.values()],
    quote: (path, value) => {
      // A list may have been written as its only item.
      const filled = variablesAt.get(JSON.stringify(path)) ?? variablesAt.get(JSON.stringify(path.slice(0, -1)));
      if (filled) return `the value from ${filled.names.map((name) => `\${${name}}`).join(', ')}`;
      return /[\n=]|-----/.test(value) || value.length > 300 ? 'this value' : `"${value}"`;
    },
    format: (found) =>
      formatProblems(
        file,
        found.map((problem) => ({ ...problem, position: problem.position ?? tree.positionOf(problem.path) })),
      ),
  };
}

function under(keys: readonly string[]): (path: KeyPath) => boolean {
  const patterns = keys.map((key) => key.split('.'));
  return (path) => {
    const names = path.filter((part) => typeof part === 'string');
    return patterns.some(
      (parts) => parts.length <= names.length && parts.every((part, at) => part === '*' || part === names[at]),
    );
  };
}

/** A long id would lose its last digits as a number, and JSON has no infinity. */
function isExact(typed: unknown): boolean {
  return typeof typed === 'boolean' || (typeof typed === 'number' && Math.abs(typed) <= Number.MAX_SAFE_INTEGER);
}
