/** A seeded source of chance (mulberry32). Nothing else in a run is left to chance, so a seed replays it. */
export class Random {
  #state;

  constructor(seed) {
    this.#state = Math.imul(seed, 0x9e3779b1) >>> 0;
  }

  next() {
    this.#state = (this.#state + 0x6d2b79f5) >>> 0;
    let bits = Math.imul(this.#state ^ (this.#state >>> 15), this.#state | 1);
    bits ^= bits + Math.imul(bits ^ (bits >>> 7), bits | 61);
    return ((bits ^ (bits >>> 14)) >>> 0) / 2 ** 32;
  }

  chance = (share) => this.next() < share;
  between = (least, most) => least + Math.floor(this.next() * (most - least + 1));
  pick = (choices) => choices[this.between(0, choices.length - 1)];

  /** Up to `mostMs`, with a millisecond as likely as a second or a minute. */
  span = (mostMs) => Math.floor(mostMs ** this.next());
}
