import { EXEC_COMMANDS } from '../contracts/rung-settings.js';
import type { Target } from '../contracts/settings.js';
import { faultOfExecutable, faultOfPath } from './on-disk.js';
import type { KeyPath, Problem, Quote } from './problems.js';
import type { Env } from './variables.js';

/** The files, folders and programs that a target names, and that cannot serve as they are now. */
export function* checkOnDisk(target: Target, quote: Quote, env: Env): Generator<Problem> {
  const { process, probe, exec, job, docker } = target;
  const place = (keys: KeyPath, name: string, kind: 'file' | 'folder'): Problem[] => {
    const path = ['targets', target.name, ...keys];
    const fault = faultOfPath(name, kind);
    return fault ? [{ path, message: `${quote(path, name)} ${fault}` }] : [];
  };
  const program = (keys: KeyPath, executable: string | undefined, cwd: string, searchPath?: string): Problem[] => {
    const message = faultOfExecutable(executable ?? '', cwd, searchPath);
    return message ? [{ path: ['targets', target.name, ...keys], message }] : [];
  };

  if (job?.argv) yield* program(['job', 'command'], job.argv[0], job.cwd, job.env.PATH ?? env.PATH);
  for (const file of target.accessLogs) yield* place(['accessLog'], file, 'file');
  if (process) {
    const noFolder = place(['process', 'cwd'], process.cwd, 'folder');
    const searchPath = process.env.PATH ?? (process.inheritEnv ? env.PATH : undefined);
    yield* noFolder.length > 0 ? noFolder : program(['process', 'command'], process.argv[0], process.cwd, searchPath);
  }
  if (probe?.check.kind === 'exec') {
    const { argv, cwd, env: declared } = probe.check;
    yield* program(['probe', 'exec'], argv[0], cwd, declared.PATH ?? env.PATH);
  }
  for (const [at, { from }] of target.files.entries()) yield* place(['files', at, 'from'], from, 'file');
  if (exec) {
    const noFolder = place(['exec', 'cwd'], exec.cwd, 'folder');
    yield* noFolder;
    const seen = new Set<string>();
    for (const command of EXEC_COMMANDS) {
      const executable = exec.commands[command]?.[0];
      if (noFolder.length > 0 || executable === undefined || seen.has(executable)) continue;
      seen.add(executable);
      yield* program(['exec', command], executable, exec.cwd, exec.env.PATH ?? env.PATH);
    }
  }
  const composeFiles = docker?.declaration?.kind === 'compose' ? docker.declaration.files : [];
  for (const [at, file] of composeFiles.entries()) yield* place(['docker', 'compose', 'file', at], file, 'file');
}
