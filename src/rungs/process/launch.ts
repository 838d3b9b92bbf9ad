import { createHash } from 'node:crypto';
import type { ProcessSettings, Target } from '../../contracts/settings.js';
import { childEnvironment, withheldCount } from '../../sys/environment.js';
import type { Command } from './spawn.js';

/** The settings that decide what a process is, as opposed to how it is stopped or logged. */
export interface Launch extends Pick<ProcessSettings, 'argv' | 'cwd' | 'env' | 'inheritEnv' | 'isolated'> {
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
    const { argv, cwd, env, inheritEnv, isolated } = settingsOf(target);
    launch = { argv, cwd, env, inheritEnv, ...(isolated && { isolated }), revision: target.revision };
    launches.set(target, launch);
  }
  return launch;
}

/** Built once for each launch and set of credentials, because every read of process.env is a call into C++. */
export function commandOf(launch: Launch): Command {
  const built = commands.get(launch);
  if (built?.withheld === withheldCount()) return built.command;
  const { argv, cwd, env, inheritEnv, isolated } = launch;
  const command = { argv, cwd, env: childEnvironment({ env, inheritEnv: inheritEnv && !isolated }) };
  commands.set(launch, { command, withheld: withheldCount() });
  return command;
}

export function shortHash(value: unknown): string {
  return createHash('sha256').update(JSON.stringify(value)).digest('hex').slice(0, 12);
}

export function aspectsOf({ argv, cwd, env, inheritEnv, revision }: Launch): Aspects {
  const variables = Object.entries(env).sort(([a], [b]) => (a < b ? -1 : 1));
  return {
    command: shortHash(argv),
    cwd: shortHash(cwd),
    environment: shortHash([variables, inheritEnv]),
    revision: shortHash(revision),
  };
}
