import type { Api } from '../api/server.js';
import type { Supervisor } from '../contracts/supervisor.js';
import { ControllerObserver } from './controller-observer.js';
import type { Classifier } from './detector.js';
import { Detectors } from './detectors.js';
import type { Feature } from './feature.js';
import { PastDrills } from './incidents.js';
import { Observer } from './observer.js';
import { Operations } from './operations.js';
import type { Peers } from './peers.js';
import { Plans } from './plans.js';
import { Rungs } from './rungs.js';
import type { Services } from './services.js';
import type { DaemonStore } from './tables.js';

/** What the daemon is made of. `app/assemble.ts` builds it. */
export interface Parts extends Pick<
  Services,
  'log' | 'redactor' | 'idPrefix' | 'events' | 'loop' | 'history' | 'bus' | 'intake'
> {
  readonly store: DaemonStore;
  readonly api: Api;
  readonly supervisor: Supervisor;
  readonly operations: Operations;
  readonly rungs: Rungs;
  readonly controllers: ControllerObserver;
  readonly detectors: Detectors;
  readonly classifier: Classifier;
  readonly observer: Observer;
  /** Looks for changes that may have mended a target, for as long as one is in trouble. */
  readonly changes: { wake(): void };
  readonly plans: Plans;
  readonly pastDrills: PastDrills;
  /** By name, in the order of their list. */
  readonly features: ReadonlyMap<string, Feature>;
  readonly peers: Peers;
}
