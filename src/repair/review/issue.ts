import type { Issue } from '../../contracts/access-views.js';
import { issue } from '../../daemon/issue.js';
import type { Repair } from './port.js';

/** The entry in `remedyd issues` of a repair that is ready. `kind` is also its verb. */
export function reviewIssue(kind: string, what: string, repair: Repair, since: string, why?: string | null): Issue {
  const { id, target, incident } = repair;
  const detail = why ?? 'it passed every check';
  return issue(kind, 'high', `${what} awaits a reviewer`, detail, `${kind} show ${id}`, { target, incident, since });
}
