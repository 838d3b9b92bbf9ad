import { serve } from '../../sys/worker/serve.js';
import { TASKS } from './tasks.js';

serve(TASKS);
