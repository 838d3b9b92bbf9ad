const LEAST_MESSAGES = 256;
const MOST_BYTES = 8 * 1024 * 1024;
/** Well under the ack wait, after which the server would send the same messages again. */
const WORK_AHEAD_MS = 1500;

/** How many messages may wait for their answer: about as many as were answered lately, so a slow daemon takes few. */
export class Window {
  private held = 0;
  private heldBytes = 0;
  private answeredLately = 0;
  private fadedAt = performance.now();

  hold(bytes: number): void {
    this.held += 1;
    this.heldBytes += bytes;
  }

  release(bytes: number): void {
    this.held -= 1;
    this.heldBytes -= bytes;
    this.answeredLately += 1;
  }

  /** How many more may be asked for. */
  room(): number {
    const now = performance.now();
    this.answeredLately *= Math.exp((this.fadedAt - now) / WORK_AHEAD_MS);
    this.fadedAt = now;
    return this.heldBytes < MOST_BYTES ? Math.floor(LEAST_MESSAGES + this.answeredLately - this.held) : 0;
  }
}
