// Starts one target, says so, and waits to be killed.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createSupervisor } from '../../../dist/rungs/process/supervisor.js';
import { until } from '../../rigs/until.js';
import { go, plain } from './rig.js';

const { stateDir, target, lease } = JSON.parse(readFileSync(process.argv[2], 'utf8'));
const supervisor = createSupervisor({ stateDir, log: console, onExit() {}, onEnvironment() {} });
const started = await supervisor.start(target, plain, go);
await until(() => existsSync(join(stateDir, 'children', `${target.name}.json`)));
if (lease) await supervisor.shed(target, { pin: null, ...lease });
console.log(JSON.stringify(started));
setTimeout(() => {}, 60_000);
