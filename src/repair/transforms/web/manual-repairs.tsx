import type { VNode } from 'preact';
import { at, post } from '../../../web/client/api.js';
import { Empty, Section } from '../../../web/parts/basics.js';
import { AskButton } from '../../../web/parts/question.js';
import { Ago } from '../../../web/parts/time.js';
import type { TransformsView } from '../views.js';

export function ManualRepairs({ view: { incident, manualRepairs } }: { view: TransformsView }): VNode {
  const record = (
    <AskButton
      question={{
        title: 'Record a repair made by hand',
        text: 'It is kept with the incident. Only a witness can close the incident itself.',
        fields: [
          { name: 'summary', label: 'What was done', required: true },
          { name: 'reference', label: 'Reference', hint: 'A commit, a pull request or a ticket.' },
        ],
        confirm: 'Record',
        run: (answers) => post(at`/incidents/${incident}/manual-repairs`, answers),
      }}
    >
      Record a repair
    </AskButton>
  );
  return (
    <Section title="Repairs by hand" tools={record}>
      {manualRepairs.length === 0 ? (
        <Empty>None is on record.</Empty>
      ) : (
        <ul class="card items">
          {manualRepairs.map(({ actor, at: time, summary, reference }, index) => (
            <li key={index}>
              <p>{summary}</p>
              <p class="muted small">
                By {actor}, <Ago at={time} />
                {reference !== null && ` · ${reference}`}
              </p>
            </li>
          ))}
        </ul>
      )}
    </Section>
  );
}
