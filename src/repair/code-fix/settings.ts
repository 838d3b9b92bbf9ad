export interface CodeFixSettings {
  readonly auto: 'off' | 'prepare' | 'deploy';
  readonly autoPerDay: number;
  readonly agent: ConfinedCommand | null;
  readonly sandbox: SandboxSettings;
  /** By target. */
  readonly rules: ReadonlyMap<string, FixRules>;
}

export interface ConfinedCommand {
  readonly argv: readonly string[];
  readonly timeoutMs: number;
  readonly env: Readonly<Record<string, string>>;
  readonly network: boolean;
}

export interface SandboxSettings {
  readonly kind: 'bubblewrap' | 'user' | 'none';
  readonly user: string | null;
  readonly read: readonly string[];
  readonly hide: readonly string[];
  readonly nice: number;
}

/** Paths and patterns start at the mapped folder of the repository. */
export interface FixRules {
  readonly suite: ConfinedCommand;
  readonly testOne: readonly string[] | null;
  readonly build: readonly string[] | null;
  readonly tests: readonly string[];
  readonly allow: readonly string[];
  readonly protect: readonly string[];
  readonly maxLines: number;
  readonly maxFiles: number;
  readonly dependencies: readonly string[];
  readonly shared: readonly string[];
}

declare module '../../contracts/settings.js' {
  interface FeatureSettings {
    readonly codeFix: CodeFixSettings;
  }
}
