export type RouteMatcher = (method: string, rawPath: string) => boolean;

interface Step {
  readonly accepts: (char: string) => boolean;
  /** Takes any number of characters, none included. */
  readonly repeats: boolean;
}

const notSlash = (char: string): boolean => char !== '/';

/** Whether a request is on one of the routes: `/path` or `METHOD /path`, with `*` for any text and `:name` for a segment. */
export function routeMatcher(routes: readonly string[]): RouteMatcher {
  const compiled = routes.map((route) => {
    const slash = route.indexOf('/');
    // A request's path arrives as one character for each byte.
    const pattern = Buffer.from(route.slice(slash)).toString('latin1');
    return { only: route.slice(0, slash).trim(), steps: compile(normalise(pattern)) };
  });
  return (method, rawPath) => {
    const path = normalise(rawPath);
    return compiled.some(({ only, steps }) => {
      const wanted = only === '' || only === method || (only === 'GET' && method === 'HEAD');
      return wanted && (fits(steps, path) || fits(steps, `${path}/`));
    });
  };
}

/** No query, no escapes, no empty or dot segments and no closing slash: the root is the empty text. */
function normalise(rawPath: string): string {
  const [path = ''] = rawPath.split(/[?#]/, 1);
  const decoded = path.replace(/%([\da-f]{2})/gi, (_, hex: string) => String.fromCharCode(parseInt(hex, 16)));
  const segments: string[] = [];
  for (const segment of decoded.split('/')) {
    if (segment === '..') segments.pop();
    else if (segment !== '' && segment !== '.') segments.push(`/${segment}`);
  }
  return segments.join('');
}

function compile(pattern: string): Step[] {
  return (pattern.match(/(?<=\/):\w+|[^]/g) ?? []).flatMap((token): Step[] => {
    if (token === '*') return [{ accepts: () => true, repeats: true }];
    if (token.length === 1) return [{ accepts: (char) => char === token, repeats: false }];
    return [false, true].map((repeats) => ({ accepts: notSlash, repeats }));
  });
}

/** Follows every way through the steps at once. A regular expression would backtrack on a stranger's path. */
function fits(steps: readonly Step[], path: string): boolean {
  const reach = (places: number[], from: number): number[] => {
    // Places come in rising order, so one that is not beyond the last is there already.
    if (from <= (places.at(-1) ?? -1)) return places;
    places.push(from);
    return steps[from]?.repeats ? reach(places, from + 1) : places;
  };
  let places = reach([], 0);
  for (const char of path) {
    const next: number[] = [];
    for (const at of places) {
      const step = steps[at];
      if (step?.accepts(char)) reach(next, step.repeats ? at : at + 1);
    }
    if (next.length === 0) return false;
    places = next;
  }
  return places.at(-1) === steps.length;
}
