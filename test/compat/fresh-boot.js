// Preloaded into a daemon, so that it takes the machine for one that has just booted. A stored release then opens
// alike on any machine, however long that has been up.
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';

const [read, uptime, boot] = [fs.readFileSync, process.hrtime.bigint, randomUUID()];
const began = uptime();
fs.readFileSync = (path, ...rest) => (path === '/proc/sys/kernel/random/boot_id' ? boot : read(path, ...rest));
process.hrtime.bigint = () => uptime() - began;
syncBuiltinESMExports();
