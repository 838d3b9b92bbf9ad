const WINDOW_MS = 60_000;
const PER_USER = 5;
const OVERALL = 20;

/** Requests for proposals in the last minute. One that is turned away does not count. */
export class RequestLimits {
  private taken: { readonly actor: string; readonly atMs: number }[] = [];

  /** Null if the request may go ahead. */
  take(actor: string, nowMs: number): { readonly message: string; readonly waitMs: number } | null {
    this.taken = this.taken.filter(({ atMs }) => atMs > nowMs - WINDOW_MS);
    const own = this.taken.filter((each) => each.actor === actor);
    const waitMs = (requests: typeof own): number => (requests[0]?.atMs ?? nowMs) + WINDOW_MS - nowMs;
    if (own.length >= PER_USER)
      return { message: `one user may ask for ${PER_USER} proposals a minute`, waitMs: waitMs(own) };
    if (this.taken.length >= OVERALL)
      return { message: `all users together may ask for ${OVERALL} proposals a minute`, waitMs: waitMs(this.taken) };
    this.taken.push({ actor, atMs: nowMs });
    return null;
  }
}
