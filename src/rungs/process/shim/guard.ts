import { closeSync, writeSync } from 'node:fs';
import { openPipe } from '../../../sys/processes/libc.js';
import { ifPossible } from '../../../text/errors.js';
import { spawnChild } from './spawn.js';

/**
 * With no shim, children block once their pipes are full. So a shell waits for the end of its input, which is our death,
 * and starts another. Nothing in its command line names remedyd or Node.js, so that a `pkill` of either spares it.
 */
const SCRIPT = `
while read -r line; do last=$line; done
[ "$last" = done ] && exit
[ "$last" = attended ] && sleep 1
while [ -d "$SHIM_STATE" ] && [ -f "$SHIM_MAIN" ]; do "$SHIM_RUNTIME" "$SHIM_MAIN" && break; sleep 1; done`;

const STDERR = 2;

type State = 'attended' | 'alone' | 'done';

export class Guard {
  pid = 0;
  #input = -1;
  #state: State = 'alone';

  constructor(private readonly env: NodeJS.ProcessEnv) {}

  /** Any earlier shell takes this for our death. Where no process can be had, the shim goes on without. */
  start(): void {
    ifPossible(() => {
      if (this.#input >= 0) closeSync(this.#input);
      const { read, write } = openPipe();
      this.#input = write;
      try {
        this.pid = spawnChild({ argv: ['/bin/sh', '-c', SCRIPT], cwd: '/', env: this.env }, STDERR, read);
      } finally {
        closeSync(read);
      }
      this.tell(this.#state);
    });
  }

  /** A daemon that attends replaces the shim itself, and gets the first go. `done` means that none is needed. */
  tell(state: State): void {
    this.#state = state;
    ifPossible(() => writeSync(this.#input, `${state}\n`));
  }
}
