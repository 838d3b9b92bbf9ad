import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { chmodSync, closeSync, openSync, readdirSync, renameSync, rmSync, statSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { codeOf, ifPossible, messageOf, unlessMissing, UserError } from '../text/errors.js';
import { PRIVATE_FILE } from './private-files.js';

const SOCKET_NAME = /^lock-(\d+)-[0-9a-f]{8}\.(?:sock|new)$/;
const LONGEST_NAME = 'lock-4194304-00000000.sock';
/** The limit of macOS; Linux allows four more. */
const MAX_SOCKET_PATH_BYTES = 103;
const MAX_ROUNDS = 30;
const JITTER_PER_ROUND_MS = 20;
const WAIT_FOR_ANSWER_MS = 1000;

export interface Lock {
  /** False once its socket is no longer in the folder, where another daemon would look for it. */
  isInPlace(): boolean;
  release(): void;
}

/** Another daemon holds the lock. */
export class LockHeldError extends UserError {}

interface Rival {
  readonly pid: string;
  readonly role: 'holder' | 'contender';
}

/**
 * Each contender shows a listening socket and then looks for others, so of any two at least one sees the other.
 * The kernel stops the listening when its process ends, however that happens.
 */
export async function acquireLock(dir: string): Promise<Lock> {
  let folder: SocketFolder | undefined;
  try {
    folder = socketFolder(dir);
    const claim = await contend(dir, folder.path);
    const held = folder;
    return {
      isInPlace: () => claim.isIn(dir),
      release: () => {
        claim.withdraw();
        held.close();
      },
    };
  } catch (error) {
    folder?.close();
    if (error instanceof UserError) throw error;
    throw new UserError(`cannot lock the state folder ${dir}: ${messageOf(error)}`, 1, { cause: error });
  }
}

async function contend(dir: string, folder: string): Promise<Claim> {
  for (let round = 1; ; round++) {
    const claim = new Claim(folder);
    let rival: Rival | undefined;
    try {
      if (await claim.show()) {
        rival = await findRival(folder, claim.name);
        claim.won = rival === undefined;
      }
    } finally {
      if (!claim.won) claim.withdraw();
    }
    if (claim.won) return claim;
    if (rival?.role === 'holder' || round === MAX_ROUNDS) {
      throw new LockHeldError(
        `the state folder ${dir} is in use by another remedyd${rival ? ` (pid ${rival.pid})` : ''}`,
      );
    }
    await sleep(Math.random() * JITTER_PER_ROUND_MS * round);
  }
}

class Claim {
  readonly name = `lock-${process.pid}-${randomBytes(4).toString('hex')}.sock`;
  won = false;
  #inode: number | undefined;
  readonly #path: string;
  readonly #server = createServer((socket) => {
    socket.on('error', () => socket.destroy());
    socket.end(this.won ? 'held\n' : '', () => socket.destroy());
  }).unref();

  constructor(folder: string) {
    this.#path = join(folder, this.name);
  }

  /** Between bind and listen a socket looks stale, so it gets its real name after both. False if it was swept first. */
  async show(): Promise<boolean> {
    const draft = this.#path.replace(/sock$/, 'new');
    await once(this.#server.listen(draft), 'listening');
    // A connection that cannot be accepted, for lack of descriptors, does not end the listening.
    this.#server.on('error', () => undefined);
    return unlessMissing(() => {
      chmodSync(draft, PRIVATE_FILE);
      this.#inode = statSync(draft).ino;
      renameSync(draft, this.#path);
      return true;
    }, false);
  }

  /** A folder that was put back from a copy has a dead socket of the same name. */
  isIn(dir: string): boolean {
    try {
      return statSync(join(dir, this.name)).ino === this.#inode;
    } catch (error) {
      // Any other error says nothing of the socket.
      return codeOf(error) !== 'ENOENT' && codeOf(error) !== 'ENOTDIR';
    }
  }

  withdraw(): void {
    ifPossible(() => rmSync(this.#path, { force: true }));
    this.#server.close();
  }
}

/** The holder if there is one, or else any contender. Stale sockets are removed on the way. */
async function findRival(folder: string, ownName: string): Promise<Rival | undefined> {
  let contender: Rival | undefined;
  for (const name of readdirSync(folder)) {
    const pid = SOCKET_NAME.exec(name)?.[1];
    if (pid === undefined || name === ownName) continue;
    const role = await ask(join(folder, name));
    if (role === 'holder') return { pid, role };
    if (role === 'contender') contender = { pid, role };
    else rmSync(join(folder, name), { force: true });
  }
  return contender;
}

/** A contender hangs up. A holder says so, or is stopped and says nothing. */
function ask(path: string): Promise<Rival['role'] | 'stale'> {
  const socket = connect(path).setTimeout(WAIT_FOR_ANSWER_MS);
  return new Promise<Rival['role'] | 'stale'>((resolve, reject) => {
    socket.on('data', () => resolve('holder'));
    socket.on('timeout', () => resolve('holder'));
    socket.on('end', () => resolve('contender'));
    socket.on('error', (error) => {
      const code = codeOf(error);
      if (code === 'ECONNREFUSED' || code === 'ENOENT' || code === 'ENOTSOCK') resolve('stale');
      else if (code === 'ECONNRESET') resolve('contender');
      else if (code === 'EAGAIN') resolve('holder');
      else reject(error);
    });
  }).finally(() => socket.destroy());
}

interface SocketFolder {
  readonly path: string;
  close(): void;
}

/** A name for the folder that is short enough for the path of a socket. */
function socketFolder(dir: string): SocketFolder {
  const excessBytes = Buffer.byteLength(join(dir, LONGEST_NAME)) - MAX_SOCKET_PATH_BYTES;
  if (excessBytes <= 0) return { path: dir, close: () => undefined };
  if (process.platform !== 'linux') {
    throw new UserError(`the path of the state folder ${dir} is ${excessBytes} bytes too long to hold its lock`);
  }
  const fd = openSync(dir, 'r');
  return { path: `/proc/self/fd/${fd}`, close: () => closeSync(fd) };
}
