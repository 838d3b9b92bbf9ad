import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { DockerEngine } from '../../../dist/rungs/docker/engine.js';
import { Redeployer } from '../../../dist/rungs/docker/redeploy/index.js';
import { IDLE, IMAGE } from '../../rigs/docker.js';

export const NEVER = new AbortController().signal;
const log = { debug() {}, info() {}, warn() {}, error() {} };

/** A redeployer that reaches the engine through `endpoint`. A second one on the same folder is the next daemon's. */
export function redeployerAt(endpoint, stateDir, options = {}) {
  const engine = new DockerEngine({ enabled: true, endpoint, allow: ['redeploy'] });
  return new Redeployer({ engine, stateDir, log, ...options });
}

/** A target with an inline declaration. */
export function declare(name, changes = {}, selector = { kind: 'name', name }) {
  const plain = { env: {}, labels: {}, privileged: false, capAdd: [], devices: [] };
  const container = { image: IMAGE, command: ['sh', '-c', IDLE], ...plain, ...changes };
  return { name, docker: { selector, declaration: { kind: 'inline', container }, timeoutMs: 30_000 } };
}

/** The state of each container whose name starts with `name`, by name. */
export async function family(engine, name) {
  const listed = await engine.docker.listContainers({ all: true, filters: { name: [`^/${name}($|[-._])`] } });
  return Object.fromEntries(listed.map(({ Names, State }) => [Names[0].slice(1), State]));
}

export function swapsIn(stateDir) {
  return readdirSync(join(stateDir, 'containers')).filter((file) => file.endsWith('.swap.json'));
}
