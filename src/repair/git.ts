import { childEnvironment } from '../sys/environment.js';
import { runProgram } from '../sys/run-program.js';
import { codeOf, messageOf } from '../text/errors.js';
import { Redactor } from '../text/redactor.js';

const TIMEOUT_MS = 60_000;
export const TRANSFER_TIMEOUT_MS = 300_000;
const OUTPUT_MAX_BYTES = 16 * 1024 * 1024;
const COMPLAINT_MAX_CHARS = 16_384;

export interface GitOptions {
  readonly cwd: string;
  readonly input?: string | Buffer;
  readonly timeoutMs?: number;
  readonly maxBytes?: number;
  /** Passed in the environment, so a credential among them does not show in the process list. */
  readonly config?: Readonly<Record<string, string>>;
  readonly env?: Readonly<Record<string, string>>;
  /** Masked in messages, as is whatever stands before the `@` of a URL. */
  readonly secrets?: readonly string[];
  readonly signal?: AbortSignal;
  /** The repository that `env.GIT_DIR` names was made by remedyd, so no configuration needs a look. */
  readonly own?: boolean;
}

/** Its message is one printable line with no credential in it. */
export class GitError extends Error {
  override readonly name = 'GitError';

  constructor(
    message: string,
    readonly kind: 'failed' | 'not-started' | 'timed-out' | 'too-much-output' | 'aborted',
  ) {
    super(message);
  }
}

const FIXED_CONFIG = {
  'core.hooksPath': '/dev/null',
  'core.fsmonitor': 'false',
  'core.quotePath': 'false',
  'color.ui': 'false',
  'commit.gpgSign': 'false',
  'tag.gpgSign': 'false',
  'push.gpgSign': 'false',
  'log.showSignature': 'false',
  'gc.auto': '0',
  'maintenance.auto': 'false',
  'protocol.ext.allow': 'never',
  'submodule.recurse': 'false',
  'diff.ignoreSubmodules': 'dirty',
  // The ownership check guards against a stranger's executable configuration, which is switched off here.
  'safe.directory': '*',
};

/** Keys that name a program, and what stands in for each where the repository sets it. */
const EXECUTABLE: readonly (readonly [RegExp, string])[] = [
  [/^filter\..*\.(clean|smudge|process)$|^credential\.(.*\.)?helper$|^core\.askpass$/, ''],
  [/^filter\..*\.required$|^merge\..*\.driver$|^gpg\.(.*\.)?program$|^core\.alternaterefscommand$/, 'false'],
  [/^core\.sshcommand$/, 'ssh'],
];
/** For these the first value counts, so nothing can stand in: commands that would run them are refused. */
const UNMASKABLE = /^core\.gitproxy$|^remote\..*\.(uploadpack|receivepack|vcs)$/;
const TRANSPORTS = new Set(['fetch', 'pull', 'push', 'ls-remote']);
/** Commands that run none of those programs, and so need no look at the configuration. */
const INERT = new Set(['init', 'clone', 'config', 'rev-parse', 'ls-tree', 'merge-base', 'write-tree', 'commit-tree']);
const DIFFING = new Set(['diff', 'log', 'show', 'blame']);
/** Any other GIT_ variable could point the command at another repository. */
const INHERITED = /^(?!GIT_)|^GIT_(SSH|SSL_|CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)$|EXEC_PATH$)/;

/** Runs git with no shell, prompt or hook, and no program that the repository configures. `args[0]` is the command. */
export async function git(args: readonly string[], options: GitOptions): Promise<string> {
  return (await gitBytes(args, options)).toString('utf8');
}

export async function gitBytes(args: readonly string[], options: GitOptions): Promise<Buffer> {
  const [command = '', ...rest] = args;
  const masks = options.own || INERT.has(command) ? {} : await masksFor(command, options);
  const plain = DIFFING.has(command) ? ['--no-ext-diff', '--no-textconv'] : [];
  return run([command, ...plain, ...rest], { ...options, config: { ...masks, ...options.config } });
}

async function masksFor(command: string, { cwd, signal }: GitOptions): Promise<Record<string, string>> {
  const listed = await run(['config', '--list', '--name-only', '--show-scope', '-z'], { cwd, signal });
  const masks: Record<string, string> = {};
  for (const [, scope, key = ''] of listed.toString('utf8').matchAll(/([^\0]*)\0([^\0]*)\0/g)) {
    if (scope !== 'local' && scope !== 'worktree') continue;
    if (TRANSPORTS.has(command) && UNMASKABLE.test(key))
      throw new GitError(`git ${command}: ${clean(key, [])} of the repository names a program`, 'not-started');
    const mask = EXECUTABLE.find(([pattern]) => pattern.test(key));
    if (mask) masks[key] = mask[1];
  }
  return masks;
}

function environment({ config, env }: GitOptions): NodeJS.ProcessEnv {
  const pairs = Object.entries({ ...FIXED_CONFIG, ...config });
  return {
    ...Object.fromEntries(Object.entries(childEnvironment()).filter(([name]) => INHERITED.test(name))),
    ...Object.fromEntries(pairs.map(([key], index) => [`GIT_CONFIG_KEY_${index}`, key])),
    ...Object.fromEntries(pairs.map(([, value], index) => [`GIT_CONFIG_VALUE_${index}`, value])),
    GIT_CONFIG_COUNT: String(pairs.length),
    GIT_TERMINAL_PROMPT: '0',
    GIT_ASKPASS: '',
    SSH_ASKPASS_REQUIRE: 'never',
    GCM_INTERACTIVE: 'never',
    GIT_EDITOR: 'true',
    // Without these two, a command that only reads may still refresh the index or fetch a missing object.
    GIT_OPTIONAL_LOCKS: '0',
    GIT_NO_LAZY_FETCH: '1',
    LC_ALL: 'C',
    ...env,
  };
}

async function run(args: readonly string[], options: GitOptions): Promise<Buffer> {
  const { cwd, input, signal, timeoutMs = TIMEOUT_MS, maxBytes = OUTPUT_MAX_BYTES, secrets = [] } = options;
  const error = (text: string, kind: GitError['kind']): GitError =>
    new GitError(clean(`git ${args[0] ?? ''}: ${text}`, secrets), kind);

  // In a session of its own, ssh has no terminal to ask on, and the helpers of git can be ended with it.
  const program = { argv: ['git', ...args], cwd, env: environment(options), input, timeoutMs };
  const ending = await runProgram(program, signal, async (child) => {
    const closed = new Promise<number | null>((resolve) => child.once('close', resolve));
    let complaint = '';
    child.stderr?.setEncoding('utf8').on('data', (text: string) => {
      if (complaint.length < COMPLAINT_MAX_CHARS) complaint += text;
    });
    const chunks: Buffer[] = [];
    let bytes = 0;
    for await (const chunk of child.stdout as AsyncIterable<Buffer>) {
      bytes += chunk.length;
      if (bytes > maxBytes) throw error(`more than ${maxBytes} bytes of output`, 'too-much-output');
      chunks.push(chunk);
    }
    const code = await closed;
    if (code === 0) return Buffer.concat(chunks);
    throw error(complaint.replace(/^hint:.*\n/gm, '').trim() || `exit code ${String(code)}`, 'failed');
  });
  if (ending.kind === 'done') return ending.result;
  if (ending.kind === 'unstarted') {
    const missing = codeOf(ending.error) === 'ENOENT';
    throw error(missing ? `git is not installed, or ${cwd} does not exist` : messageOf(ending.error), 'not-started');
  }
  throw ending.kind === 'cancelled'
    ? error('called off', 'aborted')
    : error(`no answer in ${timeoutMs} ms`, 'timed-out');
}

function clean(text: string, secrets: readonly string[]): string {
  const redactor = new Redactor();
  redactor.add(secrets);
  return redactor.clean(text.replace(/:\/\/[^\s/]*@/g, '://'), 400);
}
