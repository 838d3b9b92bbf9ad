export interface InvestigationSettings {
  /** How many may start unasked in any 24 hours. */
  readonly perDay: number;
  readonly afterMs: number;
  /** Cheapest first. */
  readonly models: readonly ModelSettings[];
  /** By target or pattern. */
  readonly dataChecks: ReadonlyMap<string, readonly DataCheck[]>;
}

export interface ModelSettings {
  readonly name: string;
  readonly provider: 'anthropic' | 'openai';
  readonly model: string;
  readonly url: string;
  readonly apiKey: string | null;
  readonly timeoutMs: number;
  readonly maxTokens: number;
}

export interface DataCheck {
  readonly name: string;
  readonly argv: readonly string[];
  readonly cwd: string;
  readonly timeoutMs: number;
}
