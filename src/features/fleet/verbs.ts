import { lazy, type Registry } from '../../cli/registry.js';

export function registerFleet({ statusView }: Registry): void {
  const show = lazy(
    () => import('./cli.js'),
    (module) => module.fleetStatus,
  );
  statusView('fleet', 'show every daemon on this NATS, and the slots of each group', show);
}
