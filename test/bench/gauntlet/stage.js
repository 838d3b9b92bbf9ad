import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, renameSync, statSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { createSite } from '../../rigs/daemon.js';
import { freePort, signal } from '../../rigs/processes.js';
import { outerCpus } from '../../rigs/strain.js';

const CONFIG = fileURLToPath(new URL('config', import.meta.url));
const SERVICE = fileURLToPath(new URL('service.js', import.meta.url));
/** How long an init system takes to start a dead supervisor again. */
const INIT_DELAY_MS = 1000;
const ASK_TIMEOUT_MS = 5000;

/** Copies a folder of ./config into the site, with each @NAME@ filled in. monit refuses a file that others can read. */
function install(site, folder, values) {
  for (const name of readdirSync(join(CONFIG, folder), { recursive: true })) {
    const path = join(CONFIG, folder, name);
    if (statSync(path).isDirectory()) continue;
    const filled = readFileSync(path, 'utf8').replace(/@([A-Z_]+)@/g, (_, key) => values[key]);
    site.write(name, filled, { mode: 0o700 });
  }
}

/** The service, its neighbour, its database and a pager in a folder of their own, under one tool. */
export async function createStage(scope, tool, workMs) {
  const site = await createSite(scope);
  const stage = new Stage(site, tool, await freePort(), await freePort());
  scope.teardown(() => stage.closeDatabase());
  const values = {
    DIR: site.dir,
    PAGER: site.hook.url,
    API_PORT: stage.apiPort,
    DB_PORT: stage.dbPort,
    WORK_MS: workMs,
    CPU: outerCpus()[1],
    NODE: process.execPath,
    SERVICE,
  };
  for (const folder of ['workload', ...tool.config]) install(site, folder, values);
  for (const folder of ['declared', 'live']) site.write(`${folder}/app.json`, JSON.stringify({ sound: true }));
  execFileSync('mkfifo', [site.path('work')]);
  await stage.openDatabase();
  await stage.startSupervisor();
  await site.until(() => stage.ask('/pid').catch(() => false));
  return stage;
}

class Stage {
  #database = createServer((request, response) => response.end());
  #supervisorPids;

  constructor(site, tool, apiPort, dbPort) {
    Object.assign(this, { site, tool, apiPort, dbPort, url: `http://127.0.0.1:${apiPort}` });
  }

  async ask(path) {
    const options = { headers: { connection: 'close' }, signal: AbortSignal.timeout(ASK_TIMEOUT_MS) };
    return (await fetch(`${this.url}${path}`, options)).text();
  }

  /** Kills whichever instance serves. If none does, the service is down already. */
  async crash() {
    const pid = await this.ask('/pid').catch(() => null);
    if (pid) signal(Number(pid), 'SIGKILL');
  }

  replaceSettings(settings) {
    this.site.write('edited.json', JSON.stringify(settings));
    renameSync(this.site.path('edited.json'), this.site.path('live/app.json'));
  }

  async openDatabase() {
    await once(this.#database.listen(this.dbPort, '127.0.0.1'), 'listening');
  }

  closeDatabase() {
    this.#database.close();
    this.#database.closeAllConnections();
  }

  async startSupervisor() {
    this.#supervisorPids = await this.tool.start(this.site, this.tool.program);
  }

  async killSupervisor() {
    const pids = this.#supervisorPids();
    if (!pids.every((pid) => pid > 1)) throw new Error('the supervisor is not running');
    for (const pid of pids) signal(pid, 'SIGKILL');
    await delay(INIT_DELAY_MS);
    await this.startSupervisor();
  }
}
