// Node's own report of a crash prints the error's message, its properties and a line of source, secrets included.
import { writeSync } from 'node:fs';
import { codeOf, messageOf } from '../text/errors.js';
import { Redactor } from '../text/redactor.js';

const LINE_MAX_CHARS = 2000;
const FRAME = /^ {4}at /;

/** It belongs to the whole process, as a crash does. */
let informed: Redactor | null = null;

/** From now on a report has the error's message, which this redactor makes safe. It must know every secret. */
export function redactCrashesWith(redactor: Redactor): void {
  informed = redactor;
}

/** What went wrong and where. In a process that does not know the secrets, only the system's own messages are shown. */
export function describeCrash(error: unknown): string[] {
  const redactor = informed ?? new Redactor();
  const clean = (line: string): string => redactor.clean(line, LINE_MAX_CHARS);
  if (!(error instanceof Error)) return [informed ? clean(messageOf(error)) : `a thrown ${typeof error}`];
  const what = informed || 'syscall' in error ? messageOf(error) : codeOf(error);
  const frames = (error.stack ?? '').replace(error.message, '').split('\n');
  return [what ? `${error.name}: ${what}` : error.name, ...frames.filter((line) => FRAME.test(line))].map(clean);
}

/** Ends the process on an error that nothing caught, with a report that holds no secret. */
export function reportCrashes(): void {
  process.on('uncaughtException', (error) => {
    try {
      writeSync(2, `remedyd crashed: ${describeCrash(error).join('\n')}\n`);
    } finally {
      // An error that left this handler would get Node's own report.
      process.exit(1);
    }
  });
}
