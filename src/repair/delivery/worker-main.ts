import { serve } from '../../sys/worker/serve.js';
import { deliver } from './deliver.js';

export const TASKS = { deliver };
serve(TASKS);
