import type { Control } from '../../api/control.js';
import type { Settings } from '../../contracts/settings.js';
import type { Parts } from '../assemble.js';
import type { Shelf } from '../shelf.js';

/** What a feature is given. `features` and `control` are there once every feature has been constructed. */
export interface Host extends Parts {
  readonly control: Control;
  settings(): Settings;
  shelf<Row extends object>(owner: string): Shelf<Row>;
  /** Takes the configuration that is in force through a reload, without reading the file, so that `amend` is asked again. */
  redeclare(actor: string): Promise<void>;
}

/** A part of the daemon beside the recovery loop. It imports its heavy code only when that is first needed. */
export interface Feature {
  /** Changes what the targets are declared to be, before anything else sees the settings. */
  amend?(settings: Settings): Promise<Settings>;
  /** Loads what `settings` need. A UserError refuses the start or the reload. */
  prepare?(settings: Settings): Promise<void>;
  /** At the start and after each reload, once the engine knows the targets. */
  configure?(settings: Settings): void;
  close?(): Promise<void>;
}
