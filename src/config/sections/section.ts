import type { Config } from '../../contracts/config.js';
import type { Target } from '../../contracts/settings.js';
import type { Damage, Loaded } from '../loaded.js';
import type { Problem } from '../problems.js';
import type { Absolute, Env } from '../variables.js';

export interface SectionContext {
  readonly absolute: Absolute;
  readonly env: Env;
  readonly stateDir: string;
  /** Targets and patterns. */
  readonly targets: ReadonlyMap<string, Target>;
}

/** One feature's part in loading the configuration. What it resolves to crosses to the daemon as plain data and Maps. */
export interface Section<Resolved> {
  /** It also runs on a configuration that has problems, less the parts that have them. */
  resolve(config: Config, context: SectionContext): Resolved;
  secrets?(resolved: Resolved): readonly string[];
  problems?(loaded: Loaded, damage: Damage): Iterable<Problem>;
  warnings?(loaded: Loaded, env: Env): Iterable<Problem>;
  /** The keys that hold a command, where `${...}` belongs to the shell, as `skills.*.scan`. Lists add no part. */
  readonly commands?: readonly string[];
  /** The keys, written likewise, under which no schema gives the values their types, so that YAML does. */
  readonly untyped?: readonly string[];
}
