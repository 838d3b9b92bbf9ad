import type { VNode } from 'preact';
import type { IncidentSummary } from '../../contracts/messages.js';
import { at } from '../client/api.js';
import { Badge, Table } from '../parts/basics.js';
import { Ago } from '../parts/time.js';
import { capital } from '../parts/words.js';

export function IncidentBadges({ incident }: { incident: IncidentSummary }): VNode {
  return (
    <span class="row">
      {incident.drill && <Badge word="drill" tone="busy" />}
      <Badge word={incident.state} />
      {incident.flapping && <Badge word="flapping" tone="warn" />}
      {incident.acknowledged && incident.needsPerson && <Badge word="acknowledged" />}
    </span>
  );
}

export function IncidentTable({ incidents }: { incidents: readonly IncidentSummary[] }): VNode {
  return (
    <Table heads={['Incident', 'State', 'Class', 'Attempts', 'Opened']}>
      {incidents.map((incident) => (
        <tr key={incident.id}>
          <th scope="row" class="own-line">
            <a class="title" href={at`#/incidents/${incident.id}`}>
              <span class="number">#{incident.id}</span> {incident.title}
            </a>
            <p class="muted small">{capital(incident.why)}</p>
          </th>
          <td>
            <IncidentBadges incident={incident} />
          </td>
          <td class="muted whole">{incident.class}</td>
          <td class="muted wide-only">{incident.attempts.length}</td>
          <td class="muted">
            <Ago at={incident.openedAt} />
          </td>
        </tr>
      ))}
    </Table>
  );
}
