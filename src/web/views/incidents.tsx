import type { VNode } from 'preact';
import type { IncidentList } from '../../contracts/views.js';
import { useData } from '../client/data.js';
import { withQuery } from '../client/place.js';
import { IncidentTable } from '../incident/table.js';
import { Empty, Loaded, Tabs } from '../parts/basics.js';

const FILTERS = [
  ['All', null],
  ['Open', 'open'],
  ['Ignored', 'ignored'],
] as const;

export function IncidentsPage({ query }: { query: URLSearchParams }): VNode {
  const [target, before] = [query.get('target'), query.get('before')];
  const show = FILTERS.find(([, filter]) => filter === query.get('show'))?.[1] ?? null;
  const link = (change: Record<string, string | null>): string => withQuery('#/incidents', { show, target, ...change });
  const list = useData<IncidentList>(withQuery('/incidents', { target, before, ...(show && { [show]: 'true' }) }));
  return (
    <>
      <h1>Incidents{target !== null && ` of ${target}`}</h1>
      <Tabs label="Filter" tabs={FILTERS.map(([name, filter]) => [name, link({ show: filter }), filter === show])} />
      <Loaded data={list}>
        {({ incidents, next }) => (
          <div class="stack">
            {incidents.length > 0 ? <IncidentTable incidents={incidents} /> : <Empty>There are none.</Empty>}
            <div class="row">
              {before !== null && (
                <a class="button" href={link({})}>
                  Newest
                </a>
              )}
              {next !== null && (
                <a class="button" href={link({ before: next })}>
                  Older
                </a>
              )}
            </div>
          </div>
        )}
      </Loaded>
    </>
  );
}
