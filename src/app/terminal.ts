import { closeSync, openSync } from 'node:fs';
import { isatty } from 'node:tty';

const terminals = [0, 1, 2].filter((fd) => isatty(fd));

/** Node.js restores a terminal's settings as it exits, and aborts if the terminal has hung up. It skips any other file. */
export function letGoOfTerminal(): void {
  for (const fd of terminals.splice(0).filter((each) => !isatty(each))) {
    closeSync(fd);
    openSync('/dev/null', 'r+');
  }
}
