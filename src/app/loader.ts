import { fork } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import type { CommandOptions } from '../config/load.js';
import { ConfigError } from '../config/problems.js';
import type { Loader } from '../daemon/daemon.js';
import { awakeTimeout } from '../sys/awake-timeout.js';
import { formatDuration } from '../text/duration.js';
import { messageOf, UserError } from '../text/errors.js';

const MAIN = fileURLToPath(new URL('loader-main.js', import.meta.url));
const ANSWER_WAIT_MS = 60_000;

export type Loaded = Awaited<ReturnType<Loader>>;

export type Request =
  | { readonly kind: 'file'; readonly config: string | undefined }
  | ({ readonly kind: 'command'; readonly command: readonly string[] } & CommandOptions);

export type Answer =
  | { readonly kind: 'loaded'; readonly loaded: Loaded; readonly version: string }
  | { readonly kind: 'refused'; readonly name: string; readonly message: string; readonly exitCode: 1 | 2 }
  | { readonly kind: 'failed'; readonly message: string };

/**
 * Reads the configuration in a short-lived process, so that the YAML parser and the schemas never take up the daemon's
 * memory, and a reload holds up no restart. The loader gives this first reading once, and a new one each time after.
 */
export async function openLoader(request: Request): Promise<Loader> {
  const { loaded, version } = await read(request);
  const { file } = loaded.settings;
  if (file === null) return () => Promise.resolve(loaded);

  const unused = [loaded];
  return async () => {
    const first = unused.pop();
    if (first) return first;
    const again = await read({ kind: 'file', config: file });
    if (again.version === version) return again.loaded;
    // Settings from another version may lack what this one relies on.
    throw new UserError(
      `remedyd ${again.version} was installed over this ${version}; start the daemon again to reload`,
    );
  };
}

async function read(request: Request): Promise<Extract<Answer, { kind: 'loaded' }>> {
  const answer = await ask(request).catch((error: unknown): Answer => ({ kind: 'failed', message: messageOf(error) }));
  switch (answer.kind) {
    case 'loaded':
      return answer;
    case 'refused':
      if (answer.name === ConfigError.name) throw new ConfigError([answer.message]);
      throw new UserError(answer.message, answer.exitCode);
    case 'failed':
      throw new UserError(`cannot read the configuration: ${answer.message}`);
  }
}

/** Both ways go over the IPC channel, since either may hold secrets. */
function ask(request: Request): Promise<Answer> {
  return new Promise((resolve, reject) => {
    // Detached, because a Ctrl-C or a hang-up is for the daemon to answer.
    const child = fork(MAIN, { execArgv: [], serialization: 'advanced', stdio: 'ignore', detached: true });
    const timeout = awakeTimeout(ANSWER_WAIT_MS);
    const fail = (error: Error): void => {
      timeout.cancel();
      if (child.pid !== undefined) child.kill('SIGKILL');
      reject(error);
    };
    timeout.signal.addEventListener('abort', () => fail(new Error(`no answer in ${formatDuration(ANSWER_WAIT_MS)}`)));
    child.on('error', fail);
    child.once('message', (answer: Answer) => {
      timeout.cancel();
      resolve(answer);
    });
    child.once('close', (code, signal) => {
      // A message that came with the end of the channel is emitted a tick later.
      setImmediate(fail, new Error(`the process that reads it ended with ${signal ?? `code ${code}`}`));
    });
    if (child.pid !== undefined) child.send(request);
  });
}
