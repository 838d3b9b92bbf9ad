import { at } from '../../../web/client/api.js';
import { useData } from '../../../web/client/data.js';
import type { Extension } from '../../../web/extension.js';
import { Loaded } from '../../../web/parts/basics.js';
import { count } from '../../../web/parts/words.js';
import type { TransformsView } from '../views.js';
import { RepairAlerts, useAlerts } from './alerts.js';
import { ManualRepairs } from './manual-repairs.js';
import { Transforms } from './transforms.js';

export default {
  useOverview() {
    const alerts = useAlerts();
    const waiting = alerts.filter(({ waits }) => waits).length;
    return {
      warning: waiting > 0 ? `${count(waiting, 'repair waits', 'repairs wait')} for a reviewer` : null,
      aboveTargets: alerts.length > 0 && <RepairAlerts alerts={alerts} />,
    };
  },

  useRepair(incident) {
    const data = useData<TransformsView>(at`/incidents/${incident}/transforms`);
    const transforms = (
      <Loaded key="transforms" data={data}>
        {(view) => <Transforms view={view} />}
      </Loaded>
    );
    return [
      // A transform comes first only where the incident has a route with a schema.
      { order: data.value?.route === null ? 3 : 1, node: transforms },
      ...(data.value ? [{ order: 4, node: <ManualRepairs key="by-hand" view={data.value} /> }] : []),
    ];
  },
} satisfies Extension;
