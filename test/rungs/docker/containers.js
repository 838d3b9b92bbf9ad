import { removeAll } from './docker-rig.js';
import { createSite } from '../../rigs/daemon.js';

/**
 * A site whose configuration reaches `engine` through `site.proxy`, with the gate open for restart and shed. A string
 * among the `targets` stands for the container of that name. The engine's containers are removed when the test ends.
 */
export async function containerSite(t, engine, { targets, docker, useDefaults, ...config }, rules) {
  t.teardown(() => removeAll(engine));
  const proxy = await engine.proxy(t, rules);
  const site = await createSite(t);
  if (useDefaults) site.useDefaults();
  const { path, host, port, tls } = proxy.endpoint;
  const files = tls && { ca: tls.caFile, cert: tls.certFile, key: tls.keyFile };
  const reach = path ? { socket: path } : { socket: `tcp://${host}:${port}`, tls: files };
  const entries = Object.entries(targets).map(([name, target]) => [
    name,
    typeof target === 'string' ? { docker: { container: target } } : target,
  ]);
  site.configure({
    ...config,
    docker: { enabled: true, allow: ['restart', 'shed'], ...reach, ...docker },
    targets: Object.fromEntries(entries),
  });
  return Object.assign(site, { proxy, restarts: () => proxy.seen(/^POST .*\/restart/).length });
}

export const stepsOf = ({ attempts }) => attempts.map(({ action, actuator }) => `${action} through ${actuator}`);
export const unavailable = (target) => target.rungs.find(({ actuator }) => actuator === 'docker').unavailable;

/** Waits until `count` attempts have been made for a target, and the last is verified. */
export function healed(site, target, count = 1) {
  return site.incident((each) => each.target === target && each.state === 'watching' && each.attempts.length === count);
}
