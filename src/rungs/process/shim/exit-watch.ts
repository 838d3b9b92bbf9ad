import { closeSync } from 'node:fs';
import { libc, onReadable } from '../../../sys/processes/libc.js';
import { isAlive, type Identity } from '../../../sys/processes/proc.js';

/** The same on every architecture that Node.js runs on. */
const PIDFD_OPEN = 434;
const POLL_MS = 200;

/** Calls back once, in a later turn, when a process that is not our child has ended. */
export function watchExit(identity: Identity, onExit: () => void): void {
  const fd = libc.syscall(PIDFD_OPEN, identity.pid, 0);
  if (fd >= 0 && isAlive(identity)) {
    const poll = onReadable(fd, () => {
      poll.close();
      closeSync(fd);
      onExit();
    });
    return;
  }
  // It has gone already, or the kernel is older than 5.3.
  if (fd >= 0) closeSync(fd);
  const look = (): void => (isAlive(identity) ? void setTimeout(look, POLL_MS) : onExit());
  setImmediate(look);
}
