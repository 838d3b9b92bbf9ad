import { serve } from '../../sys/worker/serve.js';
import { JOBS } from './jobs.js';

serve(JOBS);
