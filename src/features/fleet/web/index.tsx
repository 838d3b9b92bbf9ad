import { SLOW_GAP_MS, useData } from '../../../web/client/data.js';
import type { Extension } from '../../../web/extension.js';
import { count } from '../../../web/parts/words.js';
import type { FleetView } from '../views.js';
import { Fleet } from './fleet.js';

export default {
  useOverview() {
    const fleet = useData<FleetView>('/fleet', SLOW_GAP_MS).value;
    const others = fleet?.daemons.filter(({ name, state }) => name !== fleet.name && state !== 'stopped') ?? [];
    const troubled = others.filter(({ state, needsPersonCount }) => state === 'silent' || needsPersonCount > 0).length;
    return {
      warning: troubled > 0 ? `${count(troubled, 'other daemon needs', 'other daemons need')} a look` : null,
      belowTargets: fleet !== undefined && <Fleet fleet={fleet} />,
    };
  },
} satisfies Extension;
