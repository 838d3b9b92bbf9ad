import type { Settings } from '../contracts/settings.js';
import type { Problem, Quote } from './problems.js';
import type { Config } from './schema/top.js';
import type { NoKeys, Shape, Written } from './section.js';
import type { Env } from './variables.js';

export interface Loaded<Top extends Shape = NoKeys> {
  readonly config: Config & Written<Top>;
  readonly settings: Settings;
  readonly quote: Quote;
  readonly env: Env;
}

/** What lost a part to an earlier problem, so that the gap is not reported as a second one. */
export interface Damage {
  readonly sections: ReadonlySet<unknown>;
  readonly targets: ReadonlySet<unknown>;
}

export function damageOf(problems: readonly Problem[]): Damage {
  return {
    sections: new Set(problems.map(({ path }) => path[0])),
    targets: new Set(problems.filter(({ path }) => path[0] === 'targets').map(({ path }) => path[1])),
  };
}
