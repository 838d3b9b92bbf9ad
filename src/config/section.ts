import type { z } from 'zod';
import type { FeatureSettings, Target } from '../contracts/settings.js';
import type { Damage, Loaded } from './loaded.js';
import type { Problem } from './problems.js';
import type { Config } from './schema/top.js';
import type { Absolute, Env } from './variables.js';

type Shape = Readonly<Record<string, z.ZodType>>;

/** Optional keys for the top level of the file, and for each target. */
export interface Keys {
  readonly top?: Shape;
  readonly target?: Shape;
}

export function merged(keys: readonly Keys[], level: keyof Keys): Shape {
  return Object.fromEntries(keys.flatMap((each) => Object.entries(each[level] ?? {})));
}

/** What such keys hold once they are read. */
export type Written<Of extends Shape> = { readonly [Key in keyof Of]?: z.output<Of[Key]> | undefined };

/** Each feature's `schema.ts` adds its own keys to these two. */
export interface FeatureConfig {}
export interface TargetFeatureConfig {}

export interface SectionContext {
  readonly absolute: Absolute;
  readonly env: Env;
  readonly stateDir: string;
  /** Targets and patterns. */
  readonly targets: ReadonlyMap<string, Target>;
}

/** The daemon's own credentials. A variable that holds one is passed to no command. */
export interface Credentials {
  /** Whole values, each of which also counts in its encoded forms. */
  readonly whole?: readonly (string | null | undefined)[];
  /** Secret parts of values. */
  readonly parts?: readonly string[];
  /** The digests of tokens that are known in no other way. */
  readonly digests?: readonly string[];
  /** Variables that a library reads by name. */
  readonly variables?: readonly string[];
}

export interface SectionKeys {
  keys?(sections: readonly SectionKeys[]): Keys;
  /** The keys that hold a command, where `${...}` belongs to the shell, as `skills.*.scan`. Lists add no part. */
  readonly commands?: readonly string[];
  /** The keys, written likewise, under which no schema gives the values their types, so that YAML does. */
  readonly untyped?: readonly string[];
}

/** One feature's part in loading the configuration. What it resolves to crosses to the daemon as plain data and Maps. */
export interface Section<Name extends keyof FeatureSettings = keyof FeatureSettings> extends SectionKeys {
  readonly name: Name;
  /** It also runs on a configuration that has problems, less the parts that have them. */
  resolve(config: Config, context: SectionContext): FeatureSettings[Name];
  secrets?(resolved: FeatureSettings[Name]): readonly string[];
  credentials?(resolved: FeatureSettings[Name]): Credentials;
  problems?(loaded: Loaded, damage: Damage): Iterable<Problem>;
  warnings?(loaded: Loaded, env: Env): Iterable<Problem>;
}
