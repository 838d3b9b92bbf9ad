/** How long one turn of the event loop goes on taking slices, and so how long a respawn can be kept waiting. */
const TURN_MS = 3;
const SLICE_KEYS = 8;
const SLICE_ITEMS_PER_KEY = 64;

/**
 * Work that waits in one line for each key, the keys taking turns. What has piled up for a key is handed over together,
 * so the further behind it falls the less each item costs. Whoever adds to it bounds it.
 */
export class Backlog<Item> {
  private readonly lines = new Map<string, Item[]>();

  constructor(private readonly handle: (slice: Item[]) => void) {}

  add(key: string, item: Item): void {
    if (this.lines.size === 0) setImmediate(() => this.work());
    const line = this.lines.get(key);
    if (line) line.push(item);
    else this.lines.set(key, [item]);
  }

  private work(): void {
    const endsAt = performance.now() + TURN_MS;
    while (this.lines.size > 0 && performance.now() < endsAt) this.handle(this.nextSlice());
    if (this.lines.size > 0) setImmediate(() => this.work());
  }

  private nextSlice(): Item[] {
    const slice: Item[] = [];
    let keys = 0;
    for (const [key, line] of this.lines) {
      this.lines.delete(key);
      slice.push(...line.splice(0, SLICE_ITEMS_PER_KEY));
      if (line.length > 0) this.lines.set(key, line);
      if (++keys === SLICE_KEYS) break;
    }
    return slice;
  }
}
