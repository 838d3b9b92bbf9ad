import { lazy, type Registry } from '../../cli/registry.js';

const verbs = (): Promise<typeof import('./cli.js')> => import('./cli.js');

export function register({ statusView }: Registry): void {
  const show = lazy(verbs, (v) => v.fleetStatus);
  statusView('fleet', 'show every daemon on this NATS, and the slots of each group', show);
}
