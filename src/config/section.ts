import type { z } from 'zod';
import type { Rung } from '../contracts/rungs.js';
import type { FeatureSettings, Target } from '../contracts/settings.js';
import type { Damage, Loaded } from './loaded.js';
import type { Problem } from './problems.js';
import type { Config } from './schema/top.js';
import type { TargetScope } from './target-scope.js';
import type { Absolute, Env } from './variables.js';

export type Shape = Readonly<Record<string, z.ZodType>>;
// eslint-disable-next-line @typescript-eslint/no-generated-empty-object-type -- it is the shape with no keys
export type NoKeys = Record<never, z.ZodType>;

/** Optional keys for the top level of the file, and for each target. */
export interface Keys {
  readonly top?: Shape;
  readonly target?: Shape;
  /** For each target, and also for `defaults`. */
  readonly policy?: Shape;
}

export function merged(keys: readonly Keys[], level: keyof Keys): Shape {
  return Object.fromEntries(keys.flatMap((each) => Object.entries(each[level] ?? {})));
}

/** The same fields, less those that were left out or left empty. */
export function given<Fields extends object>(fields: Fields): { [Key in keyof Fields]?: NonNullable<Fields[Key]> } {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value)) as object;
}

/** What such keys hold once they are read. */
export type Written<Of extends Shape> = { readonly [Key in keyof Of]?: z.output<Of[Key]> | undefined };

/** Only for a key that several sections read, as `repair`. A section's own keys are typed by its `Top` and `Own`. */
export interface FeatureConfig {}
export interface TargetFeatureConfig {}

export interface SectionContext {
  readonly absolute: Absolute;
  readonly env: Env;
  readonly stateDir: string;
  /** Targets and patterns. Their ladders are still empty. */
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
  /** Files and sockets that hold or grant them. */
  readonly files?: readonly string[];
}

export interface SectionKeys {
  keys?(sections: readonly SectionKeys[]): Keys;
  /** The keys that hold a command, where `${...}` belongs to the shell, as `skills.*.scan`. Lists add no part. */
  readonly commands?: readonly string[];
  /** The keys, written likewise, under which no schema gives the values their types, so that YAML does. */
  readonly untyped?: readonly string[];
}

export interface TargetContext<Own extends Shape> {
  readonly absolute: Absolute;
  readonly defaults: Written<Own>;
  /** As far as the core and the earlier sections have resolved it. */
  readonly target: Target;
}

/** A capability's part in loading the configuration. It adds the keys `Own` to a target, and `Top` to the top level. */
export interface TargetSection<Own extends Shape = NoKeys, Top extends Shape = NoKeys> extends SectionKeys {
  /** The fields that it adds to `Target`. It is called for every target and pattern. */
  resolveTarget?(own: Written<Own>, context: TargetContext<Own>): Partial<Target>;
  /** Targets that run on behalf of this one. `resolve` makes one as if it had been written in the file. */
  companions?(target: Target, stateDir: string, resolve: (name: string, written: object) => Target): Target[];
  /** What it adds to the target's ladder. A rung is named after its key in a target. */
  rungs?(target: Target, settings: FeatureSettings & Pick<SectionContext, 'targets'>): Rung[];
  targetSecrets?(target: Target): readonly string[];
  /** The paths of these two start at the target. */
  targetProblems?(target: Target, scope: TargetScope<Written<Own>>): Iterable<Problem>;
  targetWarnings?(target: Target, scope: TargetScope<Written<Own>>): Iterable<Problem>;
  problems?(loaded: Loaded<Top>, damage: Damage): Iterable<Problem>;
  warnings?(loaded: Loaded<Top>, env: Env): Iterable<Problem>;
}

/** One that also has a part of `Settings`. What it resolves to crosses to the daemon as plain data and Maps. */
export interface Section<
  Name extends keyof FeatureSettings = keyof FeatureSettings,
  Top extends Shape = NoKeys,
  Own extends Shape = NoKeys,
> extends TargetSection<Own, Top> {
  readonly name: Name;
  /** It also runs on a configuration that has problems, less the parts that have them. */
  resolve(config: Config<Written<Own>> & Written<Top>, context: SectionContext): FeatureSettings[Name];
  secrets?(resolved: FeatureSettings[Name]): readonly string[];
  credentials?(resolved: FeatureSettings[Name]): Credentials;
  /** The user's modules that it has the daemon run. */
  modules?(resolved: FeatureSettings[Name]): readonly string[];
}

export type AnySection = Section | TargetSection;

/** How a definition names its section, so that only the process that reads the configuration loads it. */
export type SectionLoader = () => Promise<{ readonly section: AnySection }>;
