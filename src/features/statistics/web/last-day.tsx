import type { VNode } from 'preact';
import { at } from '../../../web/client/api.js';
import { SLOW_GAP_MS, useData } from '../../../web/client/data.js';
import { Loaded, Section } from '../../../web/parts/basics.js';
import type { StatsView } from '../views.js';
import { Availability } from './availability.js';

export function LastDay({ name }: { name: string }): VNode {
  return (
    <Section title="Availability in the last 24 hours">
      <Loaded data={useData<StatsView>(at`/stats?target=${name}`, SLOW_GAP_MS)}>
        {(stats) => <Availability stats={stats} />}
      </Loaded>
    </Section>
  );
}
