import { execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, cpSync, existsSync, mkdtempSync, openSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { command } from '../demo/narrator.js';

const HERE = fileURLToPath(new URL('.', import.meta.url));
const REMEDYD = join(HERE, '../../../dist/cli/main.js');
const PATIENCE_MS = 120_000;
const GIT = ['user.name=example', 'user.email=example@localhost', 'commit.gpgSign=false', 'core.hooksPath=/dev/null'];

async function freePorts(count) {
  const servers = Array.from({ length: count }, () => createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers.map((server) => server.address().port);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}

/** A temporary folder with the shop's checkout, its remote, and the real daemon. */
export class Stage {
  folder = realpathSync(mkdtempSync(join(tmpdir(), 'remedyd-repair-')));
  #daemon = null;
  #url = null;
  #shopUrl = null;

  /** Whatever the stage is waiting for is given up when `signal` aborts. */
  constructor(signal) {
    this.signal = signal;
  }

  path = (name) => join(this.folder, name);
  read = (name) => (existsSync(this.path(name)) ? readFileSync(this.path(name), 'utf8') : '');

  git(folder, ...args) {
    const settings = GIT.flatMap((setting) => ['-c', setting]);
    return execFileSync('git', [...settings, ...args], {
      cwd: this.path(folder),
      encoding: 'utf8',
      stdio: 'pipe',
    }).trim();
  }

  async open(sandbox) {
    for (const name of ['remedyd.yaml', 'agent.mjs', 'shop']) {
      cpSync(join(HERE, name), this.path(name), { recursive: true });
    }
    this.git('shop', 'init', '--initial-branch=main');
    this.git('shop', 'add', '--all');
    this.git('shop', 'commit', '--message', 'Open the shop');
    this.git('.', 'clone', '--bare', 'shop', 'origin.git');
    this.git('shop', 'remote', 'add', 'origin', this.path('origin.git'));

    const [SHOP_PORT, PROXY_PORT] = await freePorts(2);
    this.#shopUrl = `http://127.0.0.1:${PROXY_PORT}`;
    const PATH = [dirname(process.execPath), process.env.PATH].join(delimiter);
    const env = { ...process.env, PATH, SHOP_PORT, PROXY_PORT, STAGE: this.folder, SANDBOX: sandbox };
    const log = openSync(this.path('remedyd.log'), 'a');
    // In a group of its own, so that Ctrl-C reaches only the example, which then ends things in order.
    const options = { cwd: this.folder, env, stdio: ['ignore', log, log], detached: true };
    this.#daemon = spawn(process.execPath, [REMEDYD, 'run'], options);
    closeSync(log);

    this.#url = JSON.parse(await this.until('the daemon listens', () => this.read('.remedyd/daemon.json'))).url;
    await this.until('the shop is verified', async () => {
      const { generations } = await this.get('targets/shop/generations');
      return generations?.[0]?.verifiedAt && (await this.ask('/health').catch(() => null));
    });
  }

  /** Polls until `condition` gives something, and returns that. */
  async until(what, condition) {
    const deadline = performance.now() + PATIENCE_MS;
    while (this.#running() && performance.now() < deadline) {
      const value = await condition();
      if (value) return value;
      await delay(150, null, { signal: this.signal });
    }
    throw new Error(`${this.#running() ? 'time ran out' : 'the daemon ended'} while waiting until ${what}`);
  }

  async get(path) {
    const headers = { authorization: `Bearer ${this.read('.remedyd/token').trim()}` };
    return (await fetch(`${this.#url}/api/v1/${path}`, { headers })).json();
  }

  /** Asks the shop through the proxy, and gives the status and the text of its answer. */
  async ask(path, body) {
    const post = body && {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify(body),
    };
    const response = await fetch(this.#shopUrl + path, { ...post, signal: AbortSignal.timeout(PATIENCE_MS) });
    return `${response.status} ${await response.text()}`;
  }

  /** Runs a command of remedyd, and shows it with what it printed. */
  async remedyd(...args) {
    const options = { cwd: this.folder, signal: this.signal, timeout: PATIENCE_MS };
    const { stdout } = await promisify(execFile)(process.execPath, [REMEDYD, ...args], options).catch((error) => {
      throw new Error(`${error.message}${error.stdout ?? ''}`, { cause: error });
    });
    command(args, stdout);
  }

  async close() {
    if (this.#running()) {
      this.#daemon.kill('SIGTERM');
      await once(this.#daemon, 'exit');
    }
    rmSync(this.folder, { recursive: true, force: true, maxRetries: 5 });
  }

  #running() {
    return this.#daemon?.exitCode === null && this.#daemon.signalCode === null;
  }
}
