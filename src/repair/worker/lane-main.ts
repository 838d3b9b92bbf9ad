import { JOBS } from '../transforms/jobs.js';
import { serve } from './serve.js';

serve(JOBS);
