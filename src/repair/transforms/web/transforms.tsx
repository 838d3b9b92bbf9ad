import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { at, download, post } from '../../../web/client/api.js';
import { Empty, Section } from '../../../web/parts/basics.js';
import { Button } from '../../../web/parts/button.js';
import { count, sentence, short } from '../../../web/parts/words.js';
import type { DatasetView, ReplayView, TransformsView } from '../views.js';
import { Proposal } from './proposal.js';
import { Replay } from './replay.js';

function Failure({ dataset: { id, route, failing, passing, faults } }: { dataset: DatasetView }): VNode {
  return (
    <>
      <h3>
        {count(failing, 'sample')} on {route} {failing === 1 ? 'does' : 'do'} not fit its schema
      </h3>
      <ul>
        {faults.map(({ path, problem, samples }) => (
          <li key={path + problem}>
            <code>{path || 'The body'}</code> {problem} <span class="muted">in {count(samples, 'sample')}</span>
          </li>
        ))}
      </ul>
      <p class="muted small">
        Frozen with {count(passing, 'passing sample')} as the dataset <code>{short(id)}</code>.
      </p>
    </>
  );
}

export function Transforms({ view }: { view: TransformsView }): VNode {
  const { incident, dataset, unavailable, active, proposals } = view;
  const [reproduced, setReproduced] = useState<ReplayView | null>(null);
  const shown = proposals.find(({ id }) => id === active) ?? proposals[0];
  const earlier = proposals.filter((proposal) => proposal !== shown);
  const tools = (
    <>
      {unavailable === null && active === null && (
        <Button primary run={() => post(at`/incidents/${incident}/transforms`)}>
          Propose a transform
        </Button>
      )}
      {(dataset !== null || unavailable === null) && (
        <Button run={() => post<ReplayView>(at`/incidents/${incident}/replay`).then(setReproduced)}>
          Reproduce the failure
        </Button>
      )}
      {dataset && (
        <Button
          needs="viewer"
          run={() => download(at`/incidents/${incident}/transforms/export`, `incident-${incident}-transforms.json`)}
        >
          Export
        </Button>
      )}
    </>
  );
  return (
    <Section title="Transform" tools={tools}>
      {(dataset ?? reproduced) && (
        <div class="card padded tight">
          {dataset && <Failure dataset={dataset} />}
          {reproduced && <Replay replay={reproduced} untouched />}
        </div>
      )}
      {shown ? (
        <Proposal proposal={shown} />
      ) : (
        <Empty>
          {unavailable === null ? 'None has been proposed yet.' : sentence(`None can be proposed: ${unavailable}`)}
        </Empty>
      )}
      {earlier.map((proposal) => (
        <details key={proposal.id}>
          <summary>
            Proposal {proposal.id}: {proposal.state}
          </summary>
          <Proposal proposal={proposal} />
        </details>
      ))}
    </Section>
  );
}
