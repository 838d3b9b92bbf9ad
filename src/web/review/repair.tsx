import type { VNode } from 'preact';
import type { TransformsView } from '../../contracts/transforms-views.js';
import type { TargetView } from '../../contracts/views.js';
import { at, post } from '../client/api.js';
import { useData } from '../client/data.js';
import { Empty, Loaded, Section } from '../parts/basics.js';
import { AskButton } from '../parts/question.js';
import { isSupervised } from '../parts/targets.js';
import { Ago } from '../parts/time.js';
import { CodeFixes } from './code-fixes.js';
import { Transforms } from './transforms.js';

function ManualRepairs({ view: { incident, manualRepairs } }: { view: TransformsView }): VNode {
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

/** A transform comes first only where the incident has a route with a schema. */
export function Repair({ id, target }: { id: string; target: TargetView | undefined }): VNode {
  return (
    <Loaded data={useData<TransformsView>(at`/incidents/${id}/transforms`)}>
      {(view) => (
        <>
          {view.route !== null && <Transforms view={view} />}
          <CodeFixes incident={id} deploys={target !== undefined && isSupervised(target)} />
          {view.route === null && <Transforms view={view} />}
          <ManualRepairs view={view} />
        </>
      )}
    </Loaded>
  );
}
