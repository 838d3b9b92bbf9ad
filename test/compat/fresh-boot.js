// Preloaded into a daemon, so that it takes the machine for one that has just booted. A stored release then opens
// alike on any machine, however long that has been up. With SAME_BOOT, it is an hour into the boot of that id instead.
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';

const HOUR_NS = 3_600_000_000_000n;
const { SAME_BOOT } = process.env;
const [read, uptime, boot] = [fs.readFileSync, process.hrtime.bigint, SAME_BOOT ?? randomUUID()];
const began = uptime() - (SAME_BOOT ? HOUR_NS : 0n);
fs.readFileSync = (path, ...rest) => (path === '/proc/sys/kernel/random/boot_id' ? boot : read(path, ...rest));
process.hrtime.bigint = () => uptime() - began;
syncBuiltinESMExports();
