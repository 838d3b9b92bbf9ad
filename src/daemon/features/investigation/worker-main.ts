import { serve } from '../../../repair/worker/serve.js';
import { TASKS } from './tasks.js';

serve(TASKS);
