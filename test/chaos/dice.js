import { createHash } from 'node:crypto';

/** Seeded choices. Each part of a run has dice of its own name, so that its rolls do not depend on another's timing. */
export function diceFor(seed, name) {
  let rolls = 0;
  const fraction = () => createHash('sha256').update(`${seed} ${name} ${rolls++}`).digest().readUInt32BE() / 2 ** 32;
  const below = (limit) => Math.floor(fraction() * limit);
  return { fraction, below, pick: (items) => items[below(items.length)] };
}
