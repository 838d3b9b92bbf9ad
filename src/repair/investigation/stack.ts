export interface Frame {
  readonly file: string;
  readonly line: number;
  /** The line of the trace. */
  readonly text: string;
}

export interface Trace {
  /** The line that names the exception, from its name on, and where that line is. */
  readonly headline: string;
  readonly at: number;
  /** Innermost first. */
  readonly frames: readonly Frame[];
}

const PYTHON_FRAME = /File "([^"]+)", line (\d+)/;
const FRAMES = [
  PYTHON_FRAME,
  // The name of a folder may hold brackets, as the route groups of Next.js do.
  /\bat (?:.*? \(|async )?((?:file:\/\/)?\/(?:[^()]|\([^()/]*\))+?):(\d+):\d+\)?(?: \{)?$/,
  /(?:^|[\s(])((?:file:\/\/)?[\w@%+./-]+\.[a-z]{1,4})(?::|\()(\d+)/,
];
const HEADLINE = /\b(?:[\w.$]*(?:Error|Exception)(?: \[\w+\])?(?::\s.*|$)|panic: .*|panicked at .*)|\S.*\(\w*Error\)$/;
/** Node.js prints the line that threw, which is no headline. */
const QUOTED_SOURCE = /\b(?:throw|raise)\s|^\s*at /;
const FRAMES_MAX = 30;

function frameOf(text: string): Frame | null {
  for (const pattern of FRAMES) {
    const [, file, line] = pattern.exec(text) ?? [];
    if (file !== undefined) return { file, line: Number(line), text };
  }
  return null;
}

/** The stack traces in some output, the last first. Python's frames stand before the headline, and the others' after it. */
export function tracesIn(lines: readonly string[]): Trace[] {
  const heads = lines.flatMap((line, at) => {
    const headline = QUOTED_SOURCE.test(line) ? undefined : HEADLINE.exec(line)?.[0];
    return headline === undefined ? [] : [{ headline, at }];
  });
  const framesIn = (from: number, to: number | undefined): Frame[] =>
    lines.slice(from, to).flatMap((line) => frameOf(line) ?? []);
  const isPython = ({ text }: Frame): boolean => PYTHON_FRAME.test(text);
  return heads
    .map(({ headline, at }, index) => {
      const before = framesIn((heads[index - 1]?.at ?? -1) + 1, at)
        .filter(isPython)
        .reverse();
      const after = framesIn(at, heads[index + 1]?.at).filter((frame) => !isPython(frame));
      return { headline, at, frames: (before.length > 0 ? before : after).slice(0, FRAMES_MAX) };
    })
    .reverse();
}

/** A JSON logger writes a whole stack trace on one line. */
export function unfold(line: string): string[] {
  if (!/\\n\s+(?:at |File )/.test(line)) return [line];
  return line
    .replace(
      /"(?:stack|exc_info|exception)":\s?"((?:[^"\\]|\\.)*)"?/,
      (_, stack: string) => `\n${stack.replace(/\\n/g, '\n').replace(/\\"/g, '"')}\n`,
    )
    .split('\n');
}
