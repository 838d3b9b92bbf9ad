import { constants } from 'node:os';

/** Aborts on Ctrl-C, a hang-up or a closed pipe, so that an example can clear up before it ends. */
export const interruption = new AbortController();

function interrupt(signal) {
  process.exitCode = 128 + constants.signals[signal];
  interruption.abort();
}

for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, interrupt);
process.stdout.on('error', () => interrupt('SIGPIPE'));
