import { at } from '../../../web/client/api.js';
import { SLOW_GAP_MS, useData } from '../../../web/client/data.js';
import type { OverviewPart } from '../../../web/extension.js';
import { Section } from '../../../web/parts/basics.js';
import { momentOf } from '../../../web/parts/time.js';
import { count } from '../../../web/parts/words.js';
import type { ProposalList, ProposalView } from '../views.js';

/** Nothing more happens until a reviewer acts. */
const isStuck = ({ state, delivery }: ProposalView): boolean => state === 'approved' && Boolean(delivery?.refusal);

function newsOf(proposal: ProposalView): string | null {
  if (isStuck(proposal)) return 'could not be delivered';
  return proposal.stopgap && `is on as a stopgap until ${momentOf(proposal.stopgap.until)}`;
}

/** Approved transforms that are stuck, or are changing live traffic. Those that await approval are among the issues. */
export function useOverview(): OverviewPart {
  const alerts = useData<ProposalList>('/transforms', SLOW_GAP_MS).value?.proposals.filter(newsOf) ?? [];
  const waiting = alerts.filter(isStuck).length;
  return {
    warning: waiting > 0 ? `${count(waiting, 'repair waits', 'repairs wait')} for a reviewer` : null,
    aboveTargets: alerts.length > 0 && (
      <Section title="Repairs">
        <ul class="card items">
          {alerts.map((proposal) => (
            <li key={proposal.id}>
              <a href={at`#/incidents/${proposal.incident}/repair`}>
                #{proposal.incident} A transform for {proposal.route} on {proposal.target} {newsOf(proposal)}
              </a>
            </li>
          ))}
        </ul>
      </Section>
    ),
  };
}
