import type { VNode } from 'preact';
import { at } from '../../../web/client/api.js';
import { SLOW_GAP_MS, useData } from '../../../web/client/data.js';
import { Section } from '../../../web/parts/basics.js';
import { momentOf } from '../../../web/parts/time.js';
import type { ProposalList, ProposalView } from '../views.js';

export interface RepairAlert {
  readonly id: string;
  readonly incident: string;
  readonly text: string;
  /** Nothing more happens until a reviewer acts. */
  readonly waits: boolean;
}

function alertsOf({ id, incident, target, route, state, delivery, stopgap }: ProposalView): RepairAlert[] {
  const alert = (news: string, waits: boolean): RepairAlert[] => [
    { id, incident, text: `A transform for ${route} on ${target} ${news}`, waits },
  ];
  if (state === 'approved' && delivery?.refusal) return alert('could not be delivered', true);
  return stopgap ? alert(`is on as a stopgap until ${momentOf(stopgap.until)}`, false) : [];
}

/** Approved transforms that are stuck, or are changing live traffic. Those that await approval are among the issues. */
export function useAlerts(): RepairAlert[] {
  const proposals = useData<ProposalList>('/transforms', SLOW_GAP_MS).value?.proposals ?? [];
  return proposals.flatMap(alertsOf);
}

export function RepairAlerts({ alerts }: { alerts: readonly RepairAlert[] }): VNode {
  return (
    <Section title="Repairs">
      <ul class="card items">
        {alerts.map(({ id, incident, text }) => (
          <li key={id}>
            <a href={at`#/incidents/${incident}/repair`}>
              #{incident} {text}
            </a>
          </li>
        ))}
      </ul>
    </Section>
  );
}
