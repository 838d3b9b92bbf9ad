import type { StepResult } from '../contracts/skill.js';
import type { Effect } from '../engine/events.js';
import { REASONS } from '../engine/reasons.js';
import type { Deferred } from './loop.js';
import { attemptId } from './operations.js';
import type { Peers } from './peers.js';
import type { Services } from './services.js';

/** Carries the steps of plans to the skill runner, and their results back. */
export class Plans {
  private readonly running = new Map<string, AbortController>();

  constructor(
    private readonly parts: Pick<Services, 'loop' | 'idPrefix' | 'redactor'> & {
      readonly peers: Pick<Peers, 'skills'>;
    },
  ) {}

  begin({ run, request, attempt, unrecorded }: Extract<Effect, { kind: 'run-step' }>): Deferred {
    const controller = new AbortController();
    this.running.set(run, controller);
    return (stored) => {
      const { loop, peers, idPrefix, redactor } = this.parts;
      const incident = request.incident.id;
      const end = ({ outcome, detail, output }: StepResult): void => {
        this.running.delete(run);
        const result = { outcome, output, detail: detail === null ? null : redactor.clean(detail) };
        loop.dispatch({ kind: 'step-ended', incident, run, result });
      };
      if (!stored && !unrecorded) end({ outcome: 'cancelled', detail: REASONS['state-unwritable'], output: null });
      else if (controller.signal.aborted) end({ outcome: 'cancelled', detail: 'it was called off', output: null });
      else
        void peers.skills
          .runStep({ ...request, attempt: attemptId(idPrefix, { incident, attempt }) }, controller.signal)
          .then(end);
    };
  }

  /** The next daemon resumes them from their checkpoints. */
  windDown(): void {
    for (const run of this.running.keys()) this.cancel(run);
  }

  cancel(run: string): void {
    this.running.get(run)?.abort(new Error('it was called off'));
  }
}
