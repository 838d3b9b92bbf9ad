import { resolve } from 'node:path';
import { createClient, type Client } from './client/index.js';
import type { ReloadView } from './contracts/views.js';
import type { LogLevel } from './daemon/log.js';

export { ActuatorError } from './contracts/actuator.js';
export type {
  Action,
  ActionRequest,
  Actuator,
  ActuatorContext,
  ActuatorFactory,
  ActuatorTarget,
  Done,
  Drift,
  FailureKind,
  Observation,
  UndoRequest,
  Watcher,
} from './contracts/actuator.js';
export * from './client/index.js';
export type { IncidentEvent, IncidentSummary, Page, Rejected, ReobserveReply } from './contracts/messages.js';
export type { IncidentDetail, TargetView } from './contracts/views.js';
export { CLASSES } from './contracts/words.js';
export { REASONS, type Reason } from './engine/reasons.js';

/** A daemon inside the caller's process. */
export interface EmbeddedDaemon {
  /** Where its HTTP API listens. */
  readonly url: string;
  /** A client on the daemon's own bus, which with no `nats` section is the in-process one. */
  client(source: string): Client;
  reload(): Promise<ReloadView>;
  shutdown(options?: { keep?: boolean }): Promise<void>;
}

/** Runs the daemon in this process. It installs no signal handler, so the caller decides when it shuts down. */
export async function startDaemon(options: { config: string; logLevel?: LogLevel }): Promise<EmbeddedDaemon> {
  const [{ Daemon }, { assemble }, { loadSettings }] = await Promise.all([
    import('./daemon/daemon.js'),
    import('./app/assemble.js'),
    import('./app/settings.js'),
  ]);
  const file = resolve(options.config);
  const daemon = await Daemon.start(
    assemble,
    () => Promise.resolve().then(() => loadSettings(file)),
    options.logLevel ?? 'info',
  );
  const { bus, settings } = daemon;
  return {
    url: daemon.url,
    client: (source) => createClient(bus, { source, name: settings.name, subject: settings.nats?.subject }),
    reload: () => daemon.reload('embedder'),
    async shutdown({ keep } = {}) {
      await daemon.shutdown(keep);
      await daemon.closed;
    },
  };
}
