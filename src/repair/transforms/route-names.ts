import { routeMatcher } from '../../payload/route-match.js';
import type { RouteSchema } from '../../payload/rules.js';
import { Refused } from '../../text/errors.js';
import { routeTemplate } from '../../text/route-template.js';

/** The route of an incident's key, which is a template: there /hooks/acme7 has become /hooks/:x. */
export function routeOfKey(routes: readonly RouteSchema[], key: string): RouteSchema | undefined {
  const [method = '', template = ''] = key.split(' ');
  const seen = template.split('/').filter(Boolean);
  return routes.find(({ route }) => {
    const [wanted, path = ''] = route.split(' ');
    const segments = path.split('/').filter(Boolean);
    const fits = (segment: string, at: number): boolean =>
      segment.startsWith(':') || routeTemplate(`/${segment}`) === `/${seen[at] ?? ''}`;
    return wanted === method && segments.length === seen.length && segments.every(fits);
  });
}

/** The route that a person named, as it is declared or by a request on it. A target's only route needs no name. */
export function namedRoute(target: string, routes: readonly RouteSchema[], name: string | undefined): RouteSchema {
  const [method = '', path = ''] = name?.trim().split(/\s+/) ?? [];
  const found =
    name === undefined
      ? routes.find(() => routes.length === 1)
      : routes.find(({ route }) => routeMatcher([route])(method.toUpperCase(), path));
  if (found) return found;
  if (routes.length === 0)
    throw new Refused('no-schema', `no route has a schema; declare one under targets.${target}.repair.schemas`);
  throw new Refused(
    'unknown-route',
    `name one of the routes that have a schema: ${routes.map(({ route }) => route).join(', ')}`,
  );
}
