import { boundTo, type Route } from '../api/route.js';
import type { Registry } from '../cli/registry.js';
import type { SectionLoader } from '../config/section.js';
import type { Issue } from '../contracts/access-views.js';
import type { Settings } from '../contracts/settings.js';
import type { Peers } from './peers.js';
import type { Services } from './services.js';

/** A feature's `index.ts`. Each part is loaded only by the process that needs it. */
export interface FeatureDefinition {
  readonly name: string;
  readonly config?: SectionLoader;
  readonly verbs?: () => Promise<{ readonly register: (registry: Registry) => void }>;
  readonly service?: () => Promise<{ readonly service: ServiceDefinition }>;
}

/** A part of the daemon beside the recovery loop. It imports its heavy code only when that is first needed. */
export interface Feature {
  /** Changes what the targets are declared to be, before anything else sees the settings. */
  amend?(settings: Settings): Promise<Settings>;
  /** Loads what `settings` need. A UserError refuses the start or the reload. */
  prepare?(settings: Settings): Promise<void>;
  /** At the start and after each reload, once the engine knows the targets. */
  configure?(settings: Settings): void;
  /** What it has that waits for a person. */
  pendingIssues?(): Promise<Issue[]>;
  close?(): Promise<void> | void;
}

/** What a feature names in its `port.ts`: the daemon's services, and the other features, that it needs. */
export interface Needs {
  readonly services: readonly (keyof Services)[];
  readonly peers: readonly (keyof Peers)[];
}

/** All that a feature is given. `control` and the peers are there once every feature has been constructed. */
export type Port<Named extends Needs> = Pick<Services, Named['services'][number]> & {
  readonly peers: Pick<Peers, Named['peers'][number]>;
};

export interface ServiceDefinition {
  /** Without their service, for a description of the API. */
  readonly routes: readonly Omit<Route, 'answer'>[];
  start(services: Services, peers: Peers): { readonly feature: Feature; readonly routes: readonly Route[] };
}

function only<From extends object, Key extends keyof From>(from: From, keys: readonly Key[]): Pick<From, Key> {
  const getters = keys.map((key) => [key, { get: () => from[key], enumerable: true }] as const);
  return Object.defineProperties({}, Object.fromEntries(getters)) as Pick<From, Key>;
}

export function defineService<Named extends Needs, Service extends object>(
  needs: Named,
  create: (port: Port<Named>) => Service & Feature,
  routes: readonly Route<Service>[],
): ServiceDefinition {
  return {
    routes,
    start(services, peers) {
      const given = only<Services, Named['services'][number]>(services, needs.services);
      const feature = create(Object.assign(given, { peers: only<Peers, Named['peers'][number]>(peers, needs.peers) }));
      return { feature, routes: boundTo(feature, routes) };
    },
  };
}
