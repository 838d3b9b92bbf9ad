import { createHash } from 'node:crypto';
import type { ProcessSettings, Target } from '../../contracts/settings.js';
import { childEnvironment, withheldCount } from '../../sys/environment.js';
import { realPathOf } from '../../sys/real-path.js';
import type { Command } from './shim/protocol.js';

/** The settings that decide what a process is, as opposed to how it is stopped or logged. */
export interface Launch extends Pick<ProcessSettings, 'argv' | 'cwd' | 'env' | 'inheritEnv' | 'isolated' | 'user'> {
  readonly revision: string | null;
}

/** A digest of each part of a launch, under the name by which a difference in it is reported. */
export type Aspects = Readonly<Record<string, string>>;

const launches = new WeakMap<Target, Launch>();
const commands = new WeakMap<Launch, { readonly command: Command; readonly withheld: number }>();

export function settingsOf(target: Target): ProcessSettings {
  if (!target.process) throw new Error(`${target.name} declares no process`);
  return target.process;
}

export function launchOf(target: Target): Launch {
  let launch = launches.get(target);
  if (!launch) {
    const { argv, cwd, env, inheritEnv, isolated, user } = settingsOf(target);
    launch = {
      argv,
      cwd,
      env,
      inheritEnv,
      ...(isolated && { isolated }),
      ...(user && { user }),
      revision: target.revision,
    };
    launches.set(target, launch);
  }
  return launch;
}

export function commandOf(launch: Launch): Command {
  return { ...withEnvironment(launch), cwd: realPathOf(launch.cwd) };
}

/** Built once for each launch and set of credentials, because every read of process.env is a call into C++. */
function withEnvironment(launch: Launch): Command {
  const built = commands.get(launch);
  if (built?.withheld === withheldCount()) return built.command;
  const { argv, cwd, inheritEnv, isolated, user } = launch;
  const account = user && { HOME: user.home, USER: user.name, LOGNAME: user.name };
  const env = childEnvironment({ env: { ...account, ...launch.env }, inheritEnv: inheritEnv && !isolated });
  // Python would keep what it prints until a buffer is full, and lose it in a crash.
  const command = { argv, cwd, user, env: { PYTHONUNBUFFERED: '1', ...env } };
  commands.set(launch, { command, withheld: withheldCount() });
  return command;
}

export function shortHash(value: unknown): string {
  return createHash('sha256').update(JSON.stringify(value)).digest('hex').slice(0, 12);
}

export function aspectsOf({ argv, cwd, env, inheritEnv, revision, user }: Launch): Aspects {
  const variables = Object.entries(env).sort(([a], [b]) => (a < b ? -1 : 1));
  return {
    command: shortHash(argv),
    cwd: shortHash(cwd),
    environment: shortHash([variables, inheritEnv]),
    revision: shortHash(revision),
    ...(user && { user: shortHash(user.name) }),
  };
}
