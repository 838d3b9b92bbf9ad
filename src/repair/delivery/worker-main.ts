import { serve } from '../../sys/worker/serve.js';
import { deliver } from './deliver.js';
import type { DeliveryTasks } from './types.js';

serve({ deliver: (request, signal) => deliver({ ...request, signal }) } satisfies DeliveryTasks);
