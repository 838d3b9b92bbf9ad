import { unknownIncident } from '../api/route.js';
import type { IncidentSummary } from '../contracts/messages.js';
import { withoutDetail } from '../daemon/incidents.js';
import type { Services } from '../daemon/services.js';
import { summarise } from '../engine/incident-view.js';

/** An open or a closed incident. Throws a 404. */
export async function incidentNamed(
  { loop, history }: Pick<Services, 'loop' | 'history'>,
  id: string,
): Promise<IncidentSummary> {
  const open = loop.state.incidents.get(id);
  return open ? summarise(open) : withoutDetail((await history.get(id)) ?? unknownIncident(id));
}
