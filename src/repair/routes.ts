import { ok, type Route } from '../api/route.js';

/** A feature that imports its service when a request first needs it. */
export interface LazyService<Service> {
  service(): Promise<Service>;
}

/** Answers with what `work` gives. `id` is the first parameter of the route's path. */
export function withService<Service>(
  work: (service: Service, id: string, actor: string, body: Uint8Array) => object | Promise<object>,
): Route<LazyService<Service>>['answer'] {
  return async ({ service: feature, params: [id = ''], actor, body }) =>
    ok(await work(await feature.service(), id, actor, body));
}
