import { refuse, type Refusal } from '../contracts/decode.js';
import { patternFor } from '../contracts/patterns.js';
import type { Settings, Target } from '../contracts/settings.js';
import { didYouMean } from '../contracts/suggest.js';
import { UNMATCHED_ALERTS } from '../contracts/words.js';
import type { TargetState } from '../engine/state.js';

/** The targets that the engine knows: those declared by name, and the living instances of patterns. */
export class TargetRegistry {
  private all = new Map<string, Target>();
  private patterns: Settings['patterns'] = new Map();
  private unmatchedAlerts: Target | undefined;
  private readonly instanceCounts = new Map<string, number>();

  get targets(): ReadonlyMap<string, Target> {
    return this.all;
  }

  configure(settings: Settings, stored: Iterable<TargetState>): void {
    this.all = new Map(settings.targets);
    this.patterns = settings.patterns;
    this.instanceCounts.clear();
    this.unmatchedAlerts = settings.unmatchedAlerts;
    for (const { name, pattern } of stored) if (pattern !== null || name === UNMATCHED_ALERTS) this.admit(name);
  }

  /** The target of this name, or what an instance of that name would be. It makes none. */
  preview(name: string): Target | undefined {
    const known = this.all.get(name);
    if (known) return known;
    const pattern = patternFor(this.patterns, name);
    return pattern && { ...pattern, name };
  }

  /** Makes sure that the engine knows the target, or says why it cannot. Good news is not worth an instance's place. */
  admit(name: string, needsInstance = true): Refusal | null {
    if (this.all.has(name)) return null;
    if (name === this.unmatchedAlerts?.name) {
      this.all.set(name, this.unmatchedAlerts);
      return null;
    }
    const instance = this.preview(name);
    if (!instance?.pattern) {
      return refuse('unknown-target', `no target is named "${name}"${didYouMean(name, this.all.keys())}`);
    }
    if (!needsInstance) return null;
    const { name: pattern, max } = instance.pattern;
    const count = this.instanceCounts.get(pattern) ?? 0;
    if (count >= max) return refuse('too-many-instances', `"${pattern}" already has its instances.max of ${max}`);
    this.instanceCounts.set(pattern, count + 1);
    this.all.set(name, instance);
    return null;
  }

  /** The engine has forgotten it. */
  release(name: string): void {
    const pattern = this.all.get(name)?.pattern?.name;
    if (pattern === undefined) return;
    this.all.delete(name);
    this.instanceCounts.set(pattern, (this.instanceCounts.get(pattern) ?? 1) - 1);
  }
}
