import type { VNode } from 'preact';
import type { Issue, IssueList } from '../../contracts/access-views.js';
import type { IncidentDetail, StatusView } from '../../contracts/views.js';
import { at } from '../client/api.js';
import { useData } from '../client/data.js';
import { Loaded, TargetLink, useFew } from '../parts/basics.js';
import { Ago } from '../parts/time.js';
import { count, sentence, type Tone } from '../parts/words.js';
import { Brief } from './brief.js';
import { IncidentButtons } from './buttons.js';
import { IncidentBadges } from './table.js';

/** Each card reads its incident in full, so only a few are open at once. */
const CARDS_SHOWN = 4;

export const URGENCY_TONES: Readonly<Record<Issue['urgency'], Tone>> = { critical: 'bad', high: 'warn', low: 'plain' };

function IncidentCard({ issue, id, status }: { issue: Issue; id: string; status: StatusView }): VNode {
  const data = useData<IncidentDetail>(at`/incidents/${id}`);
  return (
    <article class={`card padded stack need ${URGENCY_TONES[issue.urgency]}`} aria-label={issue.title}>
      <div class="row spread">
        <div class="row">
          <h2>
            <a class="title" href={at`#/incidents/${id}`}>
              <span class="number">#{id}</span> {issue.title}
            </a>
          </h2>
          {data.value && <IncidentBadges incident={data.value} />}
        </div>
        <p class="muted small">
          {data.value && `${data.value.class} · `}
          {issue.since !== null && <Ago at={issue.since} />}
        </p>
      </div>
      <Loaded data={data}>
        {(incident) => (
          <>
            <Brief incident={incident} />
            <IncidentButtons incident={incident} target={status.targets.find(({ name }) => name === issue.target)} />
          </>
        )}
      </Loaded>
    </article>
  );
}

function TroubleCard({ issue: { kind, urgency, title, detail, target, next } }: { issue: Issue }): VNode {
  return (
    <article class={`card padded tight need ${URGENCY_TONES[urgency]}`} aria-label={title}>
      <h2>{title}</h2>
      <p>{sentence(detail)}</p>
      <p class="muted small">
        See{' '}
        {target === null ? (
          <a href="#/checks">{kind === 'channel' ? 'the channels' : 'the checks'}</a>
        ) : (
          <TargetLink name={target} />
        )}
        , or run <code>{next}</code>
      </p>
    </article>
  );
}

/** What needs a person, most urgent first. */
export function Needs({ list: { issues, total }, status }: { list: IssueList; status: StatusView }): VNode {
  const [few, more] = useFew(issues, CARDS_SHOWN);
  return (
    <section class="stack" aria-label="Needs a person">
      {few.map((issue) =>
        issue.incident === null ? (
          <TroubleCard key={issue.title} issue={issue} />
        ) : (
          <IncidentCard key={issue.incident} issue={issue} id={issue.incident} status={status} />
        ),
      )}
      {total > few.length && (
        <div class="row">
          {more}
          <p class="muted">
            {count(total - few.length, 'more is', 'more are')} waiting.{' '}
            <a href="#/incidents?show=open">List the open incidents</a>
          </p>
        </div>
      )}
    </section>
  );
}
