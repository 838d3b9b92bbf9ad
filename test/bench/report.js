import { availableParallelism, cpus, loadavg, release, totalmem } from 'node:os';

/** By linear interpolation between the two nearest samples. */
export function quantile(samples, share) {
  const sorted = samples.toSorted((a, b) => a - b);
  const at = (sorted.length - 1) * share;
  const [below, above] = [sorted[Math.floor(at)], sorted[Math.ceil(at)]];
  return below + (above - below) * (at % 1);
}

export const median = (samples) => quantile(samples, 0.5);
/** Whether one median is no greater than another, but for the tenth by which two of the same thing can differ. */
export const isLevel = (one, other) => one <= other * 1.1;
export const count = (number) => number.toLocaleString('en-US');

export function describeMachine() {
  return (
    `${availableParallelism()} cores of ${cpus()[0].model.trim()}, ${(totalmem() / 2 ** 30).toFixed(0)} GiB, ` +
    `Linux ${release().split('-')[0]}, Node.js ${process.versions.node}. ` +
    `Load average at the start: ${loadavg()[0].toFixed(1)}.`
  );
}

/** Prints Markdown, as docs/benchmarks.md holds it. */
export class Report {
  paragraph(text) {
    console.log(`${text}\n`);
  }

  heading(text) {
    this.paragraph(`### ${text}`);
  }

  /** The first column holds names and the others figures. */
  table(head, rows) {
    const widths = head.map((_, at) => Math.max(3, ...[head, ...rows].map((row) => row[at].length)));
    const rule = widths.map((width, at) => (at === 0 ? '-'.repeat(width) : ':'.padStart(width, '-')));
    const pad = (cell, at) => (at === 0 ? cell.padEnd(widths[at]) : cell.padStart(widths[at]));
    this.paragraph([head, rule, ...rows].map((row) => `| ${row.map(pad).join(' | ')} |`).join('\n'));
  }

  /** Each goal is `[words, met]`, where `met` is null if what it needs was skipped. */
  goals(goals) {
    const verdict = (met) => (met === null ? 'Not measured' : met ? 'Met' : 'MISSED');
    this.paragraph(goals.map(([words, met]) => `- ${verdict(met)}: ${words}.`).join('\n'));
  }

  /** Gives what `fetch` gives, or says why it cannot be had and gives null. */
  async optional(name, fetch) {
    try {
      return await fetch();
    } catch (error) {
      this.paragraph(`Skipped ${name}: ${error.message.split('\n')[0]}`);
      return null;
    }
  }
}
