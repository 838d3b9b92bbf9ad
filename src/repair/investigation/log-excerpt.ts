import { tracesIn } from './stack.js';

const EXCERPT_LINES = 60;
const LINES_AFTER_ERROR = 25;

/**
 * The part of a log that matters: its end, or the last stack trace if that has scrolled further up.
 * One log serves all of a target's incidents, so what the others hold as their evidence is left out.
 */
export function excerpt(log: readonly string[], foreign: readonly string[]): string[] {
  const left = new Map<string, number>();
  for (const line of foreign) left.set(line, (left.get(line) ?? 0) + 1);
  const own = log.filter((line) => {
    const count = left.get(line) ?? 0;
    if (count > 0) left.set(line, count - 1);
    return count === 0 && line.trim() !== '';
  });
  const end = Math.max(EXCERPT_LINES, (tracesIn(own)[0]?.at ?? own.length) + LINES_AFTER_ERROR);
  return own.slice(0, end).slice(-EXCERPT_LINES);
}
