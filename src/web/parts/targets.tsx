import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { TargetView } from '../../contracts/views.js';
import { describeBudget } from '../../text/budget.js';
import { formatBytes } from '../../text/bytes.js';
import { at } from '../client/api.js';
import { Badge, Empty, Section, Table, useFew } from './basics.js';
import { Ago, Clock, Moment } from './time.js';
import { spaced, toneOf, type Tone } from './words.js';

const TARGETS_SHOWN = 15;
const FILTER_FROM = 12;
const WORST_FIRST: readonly Tone[] = ['bad', 'warn', 'busy'];
const METER_WIDTH = 20;

/** remedyd runs it as a child of its own. */
export const isSupervised = ({ rungs }: TargetView): boolean => rungs.some(({ actuator }) => actuator === 'process');

function Budget({ name, left, max }: { name: string; left: number; max: number }): VNode {
  const tone = left === 0 ? 'bad' : left < max ? 'warn' : 'plain';
  return (
    <span class={`budget ${tone}`}>
      <svg aria-hidden="true">
        <rect width={METER_WIDTH} height="6" rx="3" />
        <rect class="left" width={(METER_WIDTH * left) / Math.max(max, 1)} height="6" rx="3" />
      </svg>
      {describeBudget(name, { left, max })}
    </span>
  );
}

export function Budgets({ target: { budgets } }: { target: TargetView }): VNode {
  return (
    <div class="row budgets">
      {Object.entries(budgets).map(([name, budget]) => (
        <Budget key={name} name={name} {...budget} />
      ))}
    </div>
  );
}

export const usageOf = ({ cpuPercent, memoryBytes }: TargetView): string | null =>
  memoryBytes === null ? null : `${Math.round(cpuPercent ?? 0)}% CPU, ${formatBytes(memoryBytes)}`;

export function Outage({ target: { downSince, nextTrialAt } }: { target: TargetView }): VNode | null {
  if (downSince === null) return null;
  return (
    <span>
      Down since <Moment at={downSince} />
      {nextTrialAt !== null && (
        <>
          ; next trial at <Clock at={nextTrialAt} />
        </>
      )}
    </span>
  );
}

export function TargetBadges({ target }: { target: TargetView }): VNode {
  return (
    <span class="row">
      <Badge word={target.state} />
      {target.hold && <Badge word="held" tone="warn" />}
      {target.pinned && <Badge word="pinned" tone="warn" />}
      {target.mode !== 'act' && <Badge word={target.mode === 'ask' ? 'asks first' : target.mode} tone="plain" />}
    </span>
  );
}

function rank({ state, incidents, hold }: TargetView): number {
  if (toneOf(state) === 'bad') return -1;
  const tones = [state, ...incidents.map((incident) => incident.state)].map(toneOf);
  const worst = WORST_FIRST.findIndex((tone) => tones.includes(tone));
  return worst >= 0 ? worst : WORST_FIRST.length + (hold ? 0 : 1);
}

function Row({ target }: { target: TargetView }): VNode {
  const { name, incidents } = target;
  return (
    <tr>
      <th scope="row">
        <a class="title" href={at`#/targets/${name}`}>
          {name}
        </a>
      </th>
      <td>
        <TargetBadges target={target} />
      </td>
      <td class="muted wide-only">
        <Ago at={target.since} />
      </td>
      <td class="muted wide-only">{usageOf(target)}</td>
      <td class="own-line">{Object.keys(target.budgets).length > 0 && <Budgets target={target} />}</td>
      <td class="small">
        <Outage target={target} />
        {incidents.length > 0 && (
          <div class="row">
            {incidents.slice(0, 2).map(({ id, state }) => (
              <a key={id} href={at`#/incidents/${id}`}>
                #{id} {spaced(state)}
              </a>
            ))}
            {incidents.length > 2 && <span class="muted">and {incidents.length - 2} more</span>}
          </div>
        )}
      </td>
    </tr>
  );
}

export function Targets({ targets }: { targets: readonly TargetView[] }): VNode {
  const [filter, setFilter] = useState('');
  const matching = targets.filter(({ name }) => name.toLowerCase().includes(filter.trim().toLowerCase()));
  const [few, more] = useFew(
    matching.sort((a, b) => rank(a) - rank(b)),
    TARGETS_SHOWN,
  );
  const search = (targets.length >= FILTER_FROM || filter !== '') && (
    <input
      type="search"
      aria-label="Find a target"
      placeholder="Find a target"
      value={filter}
      onInput={(event) => setFilter(event.currentTarget.value)}
    />
  );
  return (
    <Section title="Targets" tools={search}>
      {few.length === 0 ? (
        <Empty>{filter === '' ? 'No target is declared, or has an instance yet.' : 'No target has that name.'}</Empty>
      ) : (
        <Table heads={['Target', 'State', 'Since', 'Uses', 'Budgets', 'Open incidents']}>
          {few.map((target) => (
            <Row key={target.name} target={target} />
          ))}
        </Table>
      )}
      {more}
    </Section>
  );
}
