import { bytesOf, libc } from '../../../sys/processes/libc.js';
import { markerOf } from '../../../sys/processes/marker.js';
import { readText } from '../../../sys/processes/proc.js';

// A program may leave its session, clear or overwrite its environment, and close its descriptors. It keeps its resource
// limits, and hands them down. Linux ignores the limit on file locks, so its value can name the tree, for anybody to read.

const RLIMIT_LOCKS = 10;
const UNLIMITED = 2n ** 64n - 1n;
const INSTANCE_BITS = 26n;
const TARGET_BITS = 36n;
/** No target has this name. */
const RELEASED = '';

/** FNV-1a. Loading node:crypto would cost the shim a tenth of its memory. */
function hash(text: string, bits: bigint): bigint {
  let sum = 0xcbf29ce484222325n;
  for (const byte of Buffer.from(text)) sum = BigInt.asUintN(64, (sum ^ BigInt(byte)) * 0x100000001b3n);
  return BigInt.asUintN(Number(bits), sum ^ (sum >> bits));
}

/** What a process says of itself. */
export interface Label {
  readonly tag: bigint;
  readonly marked: { readonly target: string; readonly instance: string } | null;
}

/** The tags of the trees of one state folder. */
export class Tags {
  readonly #released: bigint;

  constructor(private readonly variable: string) {
    this.#released = this.of(RELEASED, RELEASED);
  }

  of(target: string, instance: string): bigint {
    const owner = 2n ** TARGET_BITS + hash(`${this.variable} ${target}`, TARGET_BITS);
    return (owner << INSTANCE_BITS) + hash(instance, INSTANCE_BITS);
  }

  /** If the system refuses, the marker and the session still tell most of a tree. */
  set(pid: number, tag: bigint): void {
    libc.prlimit(pid, RLIMIT_LOCKS, bytesOf(BigUint64Array.of(tag, UNLIMITED)), null);
  }

  /** From now on it, and what it starts, is part of no tree. */
  release(pid: number): void {
    this.set(pid, this.#released);
  }

  read(pid: number): Label | 'released' {
    const tag = BigInt(/^Max file locks +(\d+)/m.exec(readText(`/proc/${pid}/limits`))?.[1] ?? 0);
    if (tag === this.#released) return 'released';
    const marker = markerOf(pid, this.variable);
    return { tag, marked: marker?.role === 'child' ? marker : null };
  }

  /** A test for the labels of one instance, or of any instance of the target. */
  matcher(target: string, instance: string | null): (label: Label) => boolean {
    const ignoredBits = instance === null ? INSTANCE_BITS : 0n;
    const wanted = this.of(target, instance ?? '') >> ignoredBits;
    return ({ tag, marked }) =>
      tag >> ignoredBits === wanted || (marked?.target === target && marked.instance === (instance ?? marked.instance));
  }
}
