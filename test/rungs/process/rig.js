import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { logPath } from '../../../dist/sys/logs/log-read.js';
import { markerVariable } from '../../../dist/sys/processes/marker.js';
import { createSupervisor } from '../../../dist/rungs/process/supervisor.js';
import { killShims } from '../../rigs/processes.js';
import { until } from '../../rigs/until.js';

export const go = new AbortController().signal;
export const plain = { pin: null, install: false };

const ps = (...args) => spawnSync('ps', args, { encoding: 'utf8', maxBuffer: 2 ** 26 }).stdout;
const stateOf = (pid) => ps('-o', 'stat=', '-p', String(pid)).trim();
export const alive = (pid) => /^[^Z]/.test(stateOf(pid));
export const frozen = (pid) => stateOf(pid).startsWith('T');
export const read = (path) => (existsSync(path) ? readFileSync(path, 'utf8') : '');

/** A state folder with supervisors on it. Whatever they start is ended with the test. */
export function rig(t) {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), 'remedyd-process-')));
  const stateDir = join(dir, 'state');
  const names = new Set();
  const supervisors = [];
  const strangers = [];
  const r = {
    dir,
    stateDir,
    exits: [],
    warnings: [],
    environments: [],
    onExit: () => {},
    path: (name) => join(dir, name),
    log: (name = 'app') => read(logPath(stateDir, name)),
    recordPath: (name = 'app') => join(stateDir, 'children', `${name}.json`),
    record: (name = 'app') => until(() => JSON.parse(read(r.recordPath(name)) || 'null')),
    /** The pid that a script wrote to a file. */
    pidIn: (name) => until(() => Number(read(r.path(name)))),

    target(command, { name = 'app', files = [], revision = null, ...settings } = {}) {
      names.add(name);
      const process = {
        argv: typeof command === 'string' ? ['/bin/sh', '-c', command] : command,
        cwd: dir,
        env: {},
        inheritEnv: true,
        restart: 'always',
        stop: { signal: 'SIGTERM', graceMs: 100 },
        logs: { maxBytes: 2 ** 20, keep: 3 },
        ...settings,
      };
      return { name, revision, files, process };
    },

    supervisor() {
      const options = {
        stateDir,
        log: { warn: (_fields, message) => r.warnings.push(message) },
        onExit(name, exit) {
          r.exits.push({ name, ...exit });
          r.onExit(name, exit);
        },
        onEnvironment: (env) => r.environments.push(env),
      };
      supervisors.push(createSupervisor(options));
      return supervisors.at(-1);
    },

    /** Starts a target from a supervisor in another process, optionally sheds it, and kills that process with -9. */
    async orphan(target, lease) {
      writeFileSync(r.path('job.json'), JSON.stringify({ stateDir, target, lease }));
      const script = fileURLToPath(new URL('doomed-supervisor.js', import.meta.url));
      const doomed = spawn(process.execPath, [script, r.path('job.json')], { stdio: ['ignore', 'pipe', 'inherit'] });
      const [line] = await once(doomed.stdout, 'data');
      doomed.kill('SIGKILL');
      await once(doomed, 'exit');
      return JSON.parse(line);
    },

    /** As if every shim and its guard were killed at once. */
    killShims: () => killShims(stateDir),

    /** A process that no supervisor started, leading a session of its own. */
    stranger() {
      strangers.push(spawn('sleep', ['600'], { detached: true, stdio: 'ignore' }));
      return strangers.at(-1).pid;
    },

    /** The pids that carry this folder's marker in one of `roles`. */
    marked(roles) {
      const wanted = new RegExp(` ${markerVariable(stateDir)}=(${roles}):`);
      const lines = ps('-Aww', '-o', 'pid=', '-o', 'command=', 'e').split('\n');
      return lines.filter((line) => wanted.test(line)).map((line) => parseInt(line));
    },
  };

  t.teardown(async () => {
    for (const supervisor of supervisors) await supervisor.close();
    const last = r.supervisor();
    await last.adopt([...names].map((name) => r.target('true', { name })));
    await Promise.all([...names].map((name) => last.stop(name)));
    await last.close();
    await r.killShims();
    for (const stranger of strangers) stranger.kill('SIGKILL');
    rmSync(dir, { recursive: true, force: true });
  });
  return r;
}
