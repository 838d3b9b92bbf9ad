import { maskIds, methodOf, routeTemplate } from '../../text/route-template.js';
import { Route } from './route.js';

const SHORTCUTS_MAX = 2000;
const SHORTCUT_MAX_CHARS = 160;
/** Room is made for many routes at once, so that a flood of new paths does not sort the table for each. */
const EVICTED_SHARE = 0.25;

/** A part of a string keeps the whole alive, and here the whole is a slice of a log. */
function detached(text: string): string {
  return Buffer.from(text, 'utf16le').toString('utf16le');
}

/** The routes of one target, bounded in number. */
export class RouteTable {
  readonly routes = new Map<string, Route>();
  /** From a request without its ids, which saves judging each segment of each line. */
  private readonly shortcuts = new Map<string, Route>();

  constructor(
    public maxRoutes: number,
    private readonly isPinned: (route: Route) => boolean,
    private readonly onEvicted: (route: Route) => void,
  ) {}

  /** Null if the table is full of routes that must stay. */
  routeOf(method: string, path: string): Route | null {
    const shortcut = `${method} ${maskIds(path)}`;
    const known = this.shortcuts.get(shortcut);
    if (known) return known;
    const route = this.track(`${methodOf(method)} ${routeTemplate(path)}`);
    if (route && shortcut.length <= SHORTCUT_MAX_CHARS && !method.includes(' ')) {
      if (this.shortcuts.size >= SHORTCUTS_MAX) this.shortcuts.clear();
      this.shortcuts.set(detached(shortcut), route);
    }
    return route;
  }

  track(key: string): Route | null {
    const known = this.routes.get(key);
    if (known) return known;
    if (this.routes.size >= this.maxRoutes) this.makeRoom();
    if (this.routes.size >= this.maxRoutes) return null;
    const route = new Route(detached(key));
    this.routes.set(route.key, route);
    return route;
  }

  /** Those with the fewest failures go first, and among them the longest unused. */
  private makeRoom(): void {
    const lastSeen = (route: Route): number => Math.max(route.lastServedAt, route.lastFailedAt, 0);
    const spare = [...this.routes.values()].filter((route) => !this.isPinned(route));
    spare.sort((one, other) => one.failures - other.failures || lastSeen(one) - lastSeen(other));
    const faultless = spare.findLastIndex((route) => route.failures === 0) + 1;
    const batch = Math.ceil(this.maxRoutes * EVICTED_SHARE);
    // A route with failures goes only when too few others can.
    const evicted = faultless >= batch / 4 ? Math.min(faultless, batch) : batch;
    for (const route of spare.slice(0, evicted + this.routes.size - this.maxRoutes)) {
      this.routes.delete(route.key);
      this.onEvicted(route);
    }
    this.shortcuts.clear();
  }
}
