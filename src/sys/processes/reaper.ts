import { waitFor } from './libc.js';
import { childrenOf, readProcess } from './proc.js';

const SECOND_LOOK_MS = 100;

/**
 * Process 1 inherits every orphan. Node.js waits for its own children within a turn of the event loop and must get
 * their status, so only what is still a zombie at a second look is taken.
 */
export function reapOrphans(): void {
  let suspects: number[] = [];
  let timer: NodeJS.Timeout | null = null;
  const look = (): void => {
    const ended = childrenOf(process.pid).filter((pid) => !readProcess(pid));
    suspects = ended.filter((pid) => !suspects.includes(pid) || !waitFor(pid));
    timer = null;
    if (suspects.length > 0) lookSoon();
  };
  const lookSoon = (): void => void (timer ??= setTimeout(look, SECOND_LOOK_MS).unref());
  process.on('SIGCHLD', lookSoon);
  lookSoon();
}
