import { fstatSync, openSync, readlinkSync } from 'node:fs';
import { styleText } from 'node:util';
import { destination, pino, type DestinationStream } from 'pino';
import type { Log } from '../contracts/log.js';
import { PRIVATE_FILE } from '../sys/private-files.js';
import { onReopenSignal } from '../sys/signals.js';
import { ifPossible } from '../text/errors.js';
import type { Redactor } from '../text/redactor.js';

export const LOG_LEVELS = ['debug', 'info', 'warn', 'error', 'silent'] as const;
export type LogLevel = (typeof LOG_LEVELS)[number];

const MESSAGE_MAX_CHARS = 2000;
const FIELD_MAX_DEPTH = 3;
/** A reader that stalls must not stall recovery, so lines are queued up to this much and then dropped. */
const BACKLOG_MAX_BYTES = 4 * 1024 * 1024;

const LABELS = {
  20: ['debug', 'gray'],
  30: ['info ', 'green'],
  40: ['warn ', 'yellow'],
  50: ['error', 'red'],
} as const;

function readable(out: DestinationStream): DestinationStream {
  return {
    write(line) {
      const { level, time, msg } = JSON.parse(line) as { level: keyof typeof LABELS; time: number; msg: string };
      const [label, colour] = LABELS[level];
      const clock = new Date(time).toTimeString().slice(0, 8);
      out.write(`${clock} ${process.stdout.hasColors() ? styleText(colour, label) : label} ${msg}\n`);
    },
  };
}

/** Standard output. If that is a file, a signal has it opened again by its name, as after a rotation. */
function output(): DestinationStream {
  // A full disk or a closed terminal is no reason to stop supervising.
  const open = (fd: number): ReturnType<typeof destination> =>
    destination({ fd, sync: false, maxLength: BACKLOG_MAX_BYTES }).on('error', () => undefined);
  let out = open(1);
  ifPossible(() => {
    if (!fstatSync(1).isFile()) return;
    const path = readlinkSync('/proc/self/fd/1');
    const reopen = (): void => {
      const before = out;
      out = open(openSync(path, 'a', PRIVATE_FILE));
      before.end();
    };
    onReopenSignal(() => ifPossible(reopen));
  });
  return { write: (line) => void out.write(line) };
}

/** JSON lines when piped, readable ones on a terminal. Whatever is logged passes the redactor. */
export function createLog(level: LogLevel, redactor: Redactor): Log {
  const out = output();
  const logger = pino({ level }, process.stdout.isTTY ? readable(out) : out);

  // A user's actuator may log anything, such as an error with the request that caused it.
  const clean = (value: unknown, depth: number): unknown => {
    if (typeof value === 'string') return redactor.clean(value, MESSAGE_MAX_CHARS);
    if (typeof value !== 'object' || value === null || value instanceof Date) return value;
    if (depth > FIELD_MAX_DEPTH || ArrayBuffer.isView(value)) return '[omitted]';
    if (Array.isArray(value)) return value.map((item) => clean(item, depth + 1));
    const fields = value instanceof Error ? { message: value.message, stack: value.stack } : value;
    return Object.fromEntries(Object.entries(fields).map(([key, inner]) => [key, clean(inner, depth + 1)]));
  };
  const at = (name: keyof Log): Log['info'] => {
    return (fields, message) => {
      if (!logger.isLevelEnabled(name)) return;
      logger[name](clean(fields, 0), redactor.clean(message, MESSAGE_MAX_CHARS));
    };
  };
  return { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') };
}
