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
  const setup = { main: MAIN, env: process.env, limitMs: ANSWER_WAIT_MS, urgent: true };
  const ask = (call: Call<{ load: (request: Request) => Answer }>): Promise<Answer> => call('load', request);
  const answer = await inWorker(setup, new AbortController().signal, ask).catch((error: unknown): Answer => ({
    kind: 'failed',
    message: messageOf(error),
  }));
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
