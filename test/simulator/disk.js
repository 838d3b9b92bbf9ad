import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import net from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const real = { ...fs };
const fault = (code) => Object.assign(new Error(`${code}: simulated`), { code });

/**
 * The state folder: real files, behind calls that can be slow, fail, or be the last that a daemon makes. What Node.js
 * would do on another thread is done on this one, so that its order depends on the seed alone.
 */
export class Disk {
  dir = real.mkdtempSync(join(real.existsSync('/dev/shm') ? '/dev/shm' : tmpdir(), 'remedyd-sim-'));
  /** `write` or `sync`, while the journal's calls of that kind fail. */
  failing = null;
  #world;
  #paths = new Map();
  /** How many bytes of each journal segment would outlast a power cut. */
  #durable = new Map();
  #locks = [];

  constructor(world) {
    this.#world = world;
  }

  /** As the kernel does for a process that has died. */
  closeAll() {
    for (const fd of this.#paths.keys()) real.closeSync(fd);
    this.#paths.clear();
    for (const server of this.#locks.splice(0)) server.close();
  }

  /** Of what was not synced, any beginning may be left. */
  cutPower() {
    for (const path of this.#segments()) {
      const { size } = real.statSync(path);
      real.truncateSync(path, this.#world.random.between(Math.min(size, this.#durable.get(path) ?? 0), size));
    }
  }

  /** Cuts short, garbles or removes one file. */
  damage() {
    const { random } = this.#world;
    const others = ['state.json', 'state.mark'].map((name) => join(this.dir, name)).filter(real.existsSync);
    const path = random.pick([...this.#segments().slice(-2), ...others]);
    if (!path) return;
    const content = real.readFileSync(path);
    const at = random.between(0, content.length);
    const how = random.pick(['cut', 'garble', 'remove']);
    if (how === 'remove') real.rmSync(path);
    else
      real.writeFileSync(
        path,
        how === 'cut' ? content.subarray(0, at) : content.fill(0, at, Math.min(at + 9, content.length)),
      );
  }

  #segments() {
    const folder = join(this.dir, 'journal');
    const names = real.existsSync(folder) ? real.readdirSync(folder) : [];
    return names.sort((a, b) => parseInt(a) - parseInt(b)).map((name) => join(folder, name));
  }

  #write(fd, bytes, offset = 0, ...rest) {
    if (!this.#paths.get(fd)?.endsWith('.jsonl')) return real.writeSync(fd, bytes, offset, ...rest);
    const world = this.#world;
    if (this.failing === 'write' || world.killPoint('in a write')) {
      real.writeSync(fd, bytes, offset, world.random.between(0, bytes.length - offset - 2));
      throw fault('ENOSPC');
    }
    const written = real.writeSync(fd, bytes, offset);
    world.emit('written', bytes.toString());
    world.killPoint('after a write');
    return written;
  }

  #sync(fd, done) {
    const world = this.#world;
    const { size } = real.fstatSync(fd);
    const syncing = { covers: [] };
    world.emit('syncing', syncing);
    const finish = () => {
      if (world.killPoint('in a sync')) return;
      if (this.failing === 'sync') return done(fault('EIO'));
      this.#durable.set(this.#paths.get(fd), size);
      world.emit('synced', syncing);
      if (!world.killPoint('after a sync')) done(null);
    };
    if (!world.daemon.loop)
      done(this.failing === 'sync' ? fault('EIO') : void this.#durable.set(this.#paths.get(fd), size));
    else world.clock.after(world.falters('disk') ? world.random.span(2000) : 1, finish, world.daemon);
  }

  #open(path, flags, mode) {
    const fd = real.openSync(path, flags, mode);
    this.#paths.set(fd, path);
    if (flags === 'w') this.#durable.delete(path);
    return fd;
  }

  #close(fd) {
    this.#paths.delete(fd);
    real.closeSync(fd);
  }

  #handle(path, flags, mode) {
    const fd = this.#open(path, flags, mode);
    return {
      writeFile: this.#promised((text) => real.writeSync(fd, text)),
      sync: this.#promised(() => this.#durable.set(path, real.fstatSync(fd).size)),
      chmod: this.#promised((mode) => real.fchmodSync(fd, mode)),
      close: this.#promised(() => this.#close(fd)),
    };
  }

  /** A daemon that was killed in the middle of a turn runs on to its end here, and must leave no trace. */
  #mortal(call) {
    return (...args) => {
      if (this.#world.daemon.dead) throw fault('ESRCH');
      return call(...args);
    };
  }

  #promised(call) {
    return async (...args) => {
      if (this.#world.daemon.loop) this.#world.killPoint('in a snapshot');
      return this.#mortal(call)(...args);
    };
  }

  /** Stands between the store and the files, until the function that it gives back is called. That removes them. */
  install() {
    const { createServer } = net;
    const promises = { ...fs.promises };
    const calls = {
      openSync: (...args) => this.#open(...args),
      closeSync: (fd) => this.#close(fd),
      writeSync: (...args) => this.#write(...args),
      fdatasync: (fd, done) => this.#sync(fd, done),
      ftruncateSync: real.ftruncateSync,
      writeFileSync: real.writeFileSync,
      renameSync: real.renameSync,
    };
    const inside =
      (call) =>
      (first, ...rest) => {
        const ours = typeof first === 'number' ? this.#paths.has(first) : String(first).startsWith(this.dir);
        return (ours && !this.#world.meddling ? this.#mortal(calls[call]) : real[call])(first, ...rest);
      };
    for (const call of Object.keys(calls)) fs[call] = inside(call);
    Object.assign(fs.promises, {
      open: this.#promised((...args) => this.#handle(...args)),
      async writeFile(handle, chunks) {
        for (const chunk of chunks) await handle.writeFile(chunk);
      },
      rename: this.#promised(real.renameSync),
      rm: this.#promised(real.rmSync),
      mkdir: this.#promised(real.mkdirSync),
      readdir: this.#promised(real.readdirSync),
    });
    net.createServer = (...args) => this.#locks[this.#locks.push(createServer(...args)) - 1];
    syncBuiltinESMExports();
    return () => {
      for (const call of Object.keys(calls)) fs[call] = real[call];
      for (const call of ['open', 'rename', 'rm', 'mkdir', 'readdir']) fs.promises[call] = promises[call];
      net.createServer = createServer;
      syncBuiltinESMExports();
      this.closeAll();
      real.rmSync(this.dir, { recursive: true });
    };
  }
}
