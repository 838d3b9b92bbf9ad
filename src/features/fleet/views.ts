/** What the API says of the fleet. Times are RFC 3339. */

export interface FleetView {
  /** The name of the daemon that answers. */
  readonly name: string;
  /** `alone` has no `nats`. While it is `unreachable`, the rest is what was last known. */
  readonly cluster: 'alone' | 'connected' | 'unreachable';
  /** Why the cluster is unreachable. */
  readonly detail: string | null;
  /** By name, and always with the daemon that answers. */
  readonly daemons: readonly FleetDaemon[];
  /** The groups that the daemon that answers declares. */
  readonly groups: readonly FleetGroup[];
}

export interface FleetDaemon extends DaemonReport {
  /** `stopped` shut down in good order, and `silent` did not say goodbye. */
  readonly state: 'live' | 'silent' | 'stopped';
  /** On the clock of the daemon that answers. */
  readonly lastHeard: string;
}

/** What a daemon says of itself. */
export interface DaemonReport {
  readonly name: string;
  /** Of its Health page. */
  readonly url: string;
  readonly paused: boolean;
  readonly targetCount: number;
  /** At most 100, with those that are not well first. */
  readonly targets: readonly { readonly name: string; readonly state: string; readonly group: string | null }[];
  readonly needsPersonCount: number;
  /** At most 20 of the incidents that are escalated or await approval. */
  readonly needsPerson: readonly {
    readonly id: string;
    readonly target: string;
    readonly state: string;
    readonly reason: string;
  }[];
}

export interface FleetGroup {
  readonly name: string;
  /** The limit in force: the lowest that any daemon declares. */
  readonly maxDisrupted: number;
  /** The shared cap in force; null if there is none. */
  readonly caps: { readonly max: number; readonly windowMs: number; readonly left: number } | null;
  readonly slots: readonly {
    readonly daemon: string;
    readonly target: string;
    /** The replica was down already, so it took the slot without asking. */
    readonly forced: boolean;
    /** On the holder's clock. */
    readonly since: string;
  }[];
  /** In words, how the daemons' declarations of this group differ; null if they agree. */
  readonly disagreement: string | null;
}
