import { at } from '../../../web/client/api.js';
import { useData } from '../../../web/client/data.js';
import type { Extension } from '../../../web/extension.js';
import { Loaded } from '../../../web/parts/basics.js';
import type { TransformsView } from '../views.js';
import { useOverview } from './alerts.js';
import { ManualRepairs } from './manual-repairs.js';
import { Transforms } from './transforms.js';

export default {
  useOverview,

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
