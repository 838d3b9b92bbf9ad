import type { Target } from '../../contracts/settings.js';
import type { Supervisor } from '../../contracts/supervisor.js';
import type { Assessment, Classifier, RequestRate, RunProbe, Symptom } from '../../daemon/detector.js';
import type { CoreParts } from '../../daemon/loop.js';
import type { Rungs } from '../../daemon/rungs.js';
import type { Assessor } from './assessor.js';

export interface ClassifierParts extends Pick<CoreParts, 'loop' | 'redactor'> {
  readonly rungs: Rungs;
  readonly supervisor: Supervisor;
  readonly runProbe: RunProbe;
  readonly requestRate: (target: string) => RequestRate | null;
}

/** Tells why a target is failing. The code for that is loaded when one first does. */
export class LazyClassifier implements Classifier {
  private assessor: Promise<Assessor> | undefined;
  private readonly closing = new AbortController();

  constructor(private readonly parts: ClassifierParts) {}

  async assess(target: Target | undefined, symptom: Symptom): Promise<Assessment> {
    if (!target) return { class: 'ambiguous', facts: [] };
    // If the files of a running daemon were replaced, the import fails. A probe that fails is then a crash, as it is without /proc.
    const assessor = await (this.assessor ??= this.load()).catch(() => null);
    if (!assessor) return { class: symptom.kind === 'slow' ? 'ambiguous' : 'crash', facts: [] };
    const { class: cause, facts } = await assessor.assess(target, symptom, this.closing.signal);
    return { class: cause, facts: facts.map((fact) => this.parts.redactor.clean(fact)) };
  }

  close(): void {
    this.closing.abort();
  }

  private async load(): Promise<Assessor> {
    const { loop, rungs } = this.parts;
    const { Assessor } = await import('./assessor.js');
    return new Assessor({
      ...this.parts,
      pidsOf: (name) => this.pidOf(name),
      containerOf: (target) => rungs.get('docker')?.container?.(target) ?? null,
      targets: () => loop.targets,
    });
  }

  private pidOf(name: string): number | null {
    const { loop, supervisor } = this.parts;
    const seen = loop.state.runtimes.get(name)?.seen;
    return supervisor.pid(name) ?? (seen?.state === 'running' ? seen.pid : null) ?? null;
  }
}
