import type { CauseKind, Finding, Recommendation, RemedyKind } from '../../contracts/investigation-views.js';
import type { IncidentSummary } from '../../contracts/messages.js';
import { isSettled } from './daily-limit.js';

const BY_CAUSE: Record<CauseKind, readonly [RemedyKind, string]> = {
  'port-taken': ['configure', 'End the process that holds the port, or give the target another one, and restart it.'],
  'missing-module': ['configure', "Install the target's dependencies, or correct the path, and restart it."],
  'missing-variable': ['configure', "Set the variable in the target's environment, and reload."],
  'out-of-memory': ['configure', 'Raise its memory limit or find what grows; a restart only buys time.'],
  'disk-full': ['person', 'Free space on that disk; a restart will not help.'],
  'dependency-refused': [
    'person',
    'Bring the dependency back, or correct its address; restarting this target will not help.',
  ],
  'new-generation': ['person', 'Look at what changed in that generation, and correct or revert it.'],
  'payload-drift': ['transform', 'Have a transform proposed that makes the payload fit again, and review it.'],
  'code-exception': ['code-fix', 'Mend the code, with a test that shows the fault first; a restart will not help.'],
  'bad-data': ['person', 'Correct the data that the check found fault with.'],
  other: ['person', 'Somebody has to look at it.'],
};

/** What a release can bring with it, and so what going back can undo. */
const RELEASED: readonly CauseKind[] = ['new-generation', 'missing-module', 'missing-variable', 'code-exception'];

/** The next command is built from our own names, and never from a model's text. */
export function nextFor(kind: RemedyKind, { id, target }: IncidentSummary): string {
  return kind === 'rollback' || kind === 'restart' ? `${kind} ${target}` : `show ${id}`;
}

/** The remedy for the most probable cause, which is the first of the findings. */
export function recommend(
  incident: IncidentSummary,
  findings: readonly Finding[],
  canRollBack: boolean,
): Recommendation {
  const advise = (kind: RemedyKind, summary: string): Recommendation => ({
    kind,
    summary,
    next: nextFor(kind, incident),
    model: null,
  });
  const [cause] = findings;
  if (!cause)
    return isSettled(incident)
      ? advise('none', 'Nothing is needed unless the problem persists or returns.')
      : advise(...BY_CAUSE.other);
  const [kind, summary] = BY_CAUSE[cause.kind];
  const released = RELEASED.includes(cause.kind) && findings.some((finding) => finding.kind === 'new-generation');
  if (!released || !canRollBack || isSettled(incident)) return advise(kind, summary);
  return advise('rollback', `Roll back to the generation before. Then: ${summary}`);
}
