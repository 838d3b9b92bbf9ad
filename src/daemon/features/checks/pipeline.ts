import { finding } from '../../../account/checks/findings.js';
import type { CheckFinding } from '../../../contracts/checks-views.js';
import type { Host } from '../feature.js';

export function checkIntake({ control, intake, store }: Host): CheckFinding[] {
  const { ready, detail } = control.readiness();
  if (!ready) return [finding('diagnoses', 'failed', `they are not being taken: ${detail}`)];
  if (store.failure !== null) return [finding('diagnoses', 'failed', `they cannot be stored: ${store.failure}`)];
  const { accepted, duplicate, rejected } = intake.counts;
  const counts = `${accepted} accepted, ${duplicate} duplicate and ${rejected} rejected since the start`;
  return [finding('diagnoses', rejected > accepted ? 'warning' : 'passed', counts)];
}

export function checkOutbox({ features: { notify } }: Host): CheckFinding[] {
  const channels = notify.channels();
  const failing = channels.filter(({ state }) => state === 'failing').map(({ name }) => name);
  const waiting = `${notify.undelivered} not yet delivered`;
  if (channels.length === 0)
    return [finding('pages', 'warning', 'no channel is configured, so a page is only a line in the log')];
  if (failing.length === 0) return [finding('pages', 'passed', waiting)];
  return [
    finding('pages', notify.undelivered > 0 ? 'failed' : 'warning', `${waiting}; failing: ${failing.join(', ')}`),
  ];
}

interface LogFacts {
  readonly path: string;
  readonly linesRead: number;
  readonly problem: string | null;
}

/** Whether the detectors can see. What they find has incidents of its own. */
export function checkDetectors({ loop, detectors }: Host): CheckFinding[] {
  return [...loop.targets.keys()].flatMap((name) => {
    const { routes, job } = detectors.describe(name);
    const logs = ((routes?.logs ?? []) as readonly LogFacts[]).map(({ path, linesRead, problem }) =>
      finding(name, problem ? 'failed' : 'passed', `${path}: ${problem ?? `${linesRead} lines read`}`),
    );
    if (!job) return logs;
    const due = typeof job.nextRun === 'string' ? job.nextRun : null;
    return [
      ...logs,
      due === null
        ? finding(name, 'warning', 'its job has no next run')
        : finding(name, 'passed', `its job is due at ${due}`),
    ];
  });
}

export async function checkModels({ features }: Host): Promise<CheckFinding[]> {
  return (await features.investigation.checkModels()).map(({ name, ok, detail }) =>
    finding(name, ok ? 'passed' : 'failed', detail),
  );
}
