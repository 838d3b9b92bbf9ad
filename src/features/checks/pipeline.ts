import { finding } from './findings.js';
import type { ChecksPort } from './port.js';
import type { CheckFinding } from './views.js';

export function checkIntake({ control, intake, store }: ChecksPort): CheckFinding[] {
  const { ready, detail } = control.readiness();
  if (!ready) return [finding('diagnoses', 'failed', `they are not being taken: ${detail}`)];
  if (store.failure !== null) return [finding('diagnoses', 'failed', `they cannot be stored: ${store.failure}`)];
  const { accepted, duplicate, rejected } = intake.counts;
  const counts = `${accepted} accepted, ${duplicate} duplicate and ${rejected} rejected since the start`;
  return [finding('diagnoses', rejected > accepted ? 'warning' : 'passed', counts)];
}

export function checkOutbox({ peers: { paging } }: ChecksPort): CheckFinding[] {
  const channels = paging.channels();
  const failing = channels.filter(({ state }) => state === 'failing').map(({ name }) => name);
  const waiting = `${paging.undelivered} not yet delivered`;
  if (channels.length === 0)
    return [finding('pages', 'warning', 'no channel is configured, so a page is only a line in the log')];
  if (failing.length === 0) return [finding('pages', 'passed', waiting)];
  return [
    finding('pages', paging.undelivered > 0 ? 'failed' : 'warning', `${waiting}; failing: ${failing.join(', ')}`),
  ];
}

interface LogFacts {
  readonly path: string;
  readonly linesRead: number;
  readonly problem: string | null;
}

/** Whether the detectors can see. What they find has incidents of its own. */
export function checkDetectors({ loop, detectors }: ChecksPort): CheckFinding[] {
  return [...loop.targets.keys()].flatMap((name) => {
    const { routes, job } = detectors.describe(name);
    const logs = ((routes?.logs ?? []) as readonly LogFacts[]).map(({ path, linesRead, problem }) =>
      finding(name, problem ? 'failed' : 'passed', `${path}: ${problem ?? `${linesRead} lines read`}`),
    );
    if (!job) return logs;
    if (typeof job.nextRun !== 'string') return [...logs, finding(name, 'warning', 'its job has no next run')];
    return [...logs, finding(name, 'passed', `its job is due at ${job.nextRun}`)];
  });
}

export async function checkModels({ peers }: ChecksPort): Promise<CheckFinding[]> {
  return ((await peers.investigation?.checkModels()) ?? []).map(({ name, ok, detail }) =>
    finding(name, ok ? 'passed' : 'failed', detail),
  );
}
