import type { VNode } from 'preact';
import type { ProposalList, ProposalView } from '../../contracts/transforms-views.js';
import { at } from '../client/api.js';
import { SLOW_GAP_MS, useData } from '../client/data.js';
import { Section } from '../parts/basics.js';
import { momentOf } from '../parts/time.js';

function newsOf({ state, delivery, stopgap }: ProposalView): string | null {
  if (state === 'ready') return 'is ready for review';
  if (state === 'approved' && delivery?.refusal) return 'could not be delivered';
  return stopgap && `is on as a stopgap until ${momentOf(stopgap.until)}`;
}

/** The repairs that wait for a reviewer, or that are changing live traffic. */
export function Reviews(): VNode | null {
  const proposals = useData<ProposalList>('/transforms', SLOW_GAP_MS).value?.proposals ?? [];
  const rows = proposals.flatMap((proposal) => {
    const { id, incident, target, route } = proposal;
    const news = newsOf(proposal);
    return news === null ? [] : [{ id, incident, text: `A transform for ${route} on ${target} ${news}` }];
  });
  if (rows.length === 0) return null;
  return (
    <Section title="Repairs">
      <ul class="card items">
        {rows.map(({ id, incident, text }) => (
          <li key={id}>
            <a class="title" href={at`#/incidents/${incident}/repair`}>
              <span class="number">#{incident}</span> {text}
            </a>
          </li>
        ))}
      </ul>
    </Section>
  );
}
