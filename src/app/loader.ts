import type { CommandOptions } from '../config/load.js';
import { ConfigError } from '../config/problems.js';
import type { Loader } from '../daemon/daemon.js';
import { inWorker, type Call } from '../sys/worker/process.js';
import { messageOf, UserError } from '../text/errors.js';

const MAIN = new URL('loader-main.js', import.meta.url);
const ANSWER_WAIT_MS = 60_000;

export type Loaded = Awaited<ReturnType<Loader>>;

export type Request =
  | { readonly kind: 'file'; readonly config: string | undefined }
  | ({ readonly kind: 'command'; readonly command: readonly string[] } & CommandOptions);

interface Reading {
  readonly loaded: Loaded;
  readonly version: string;
}

export type Answer = Reading | Pick<UserError, 'name' | 'message' | 'exitCode'>;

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

async function read(request: Request): Promise<Reading> {
  const setup = { main: MAIN, env: process.env, limitMs: ANSWER_WAIT_MS, urgent: true };
  const ask = (call: Call<{ read: (request: Request) => Answer }>): Promise<Answer> => call('read', request);
  const answer = await inWorker(setup, new AbortController().signal, ask).catch((error: unknown) => {
    throw new UserError(`cannot read the configuration: ${messageOf(error)}`);
  });
  if ('loaded' in answer) return answer;
  throw answer.name === ConfigError.name
    ? new ConfigError([answer.message])
    : new UserError(answer.message, answer.exitCode);
}
