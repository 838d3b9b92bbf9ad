import { z } from 'zod';
import * as v from '../../config/schema/values.js';
import { GROUP_LIMIT_MAX } from './settings.js';

const count = v.numberIn('integer', 1, GROUP_LIMIT_MAX);

const group = v.fields({
  maxDisrupted: count.describe('How many replicas, on all daemons together, may be disrupted at once.'),
  caps: z
    .strictObject({ max: count, ...v.optional({ window: v.duration }) })
    .describe('The most disruptive attempts that all replicas together get in any window.'),
  slotTtl: v.duration.describe('How long a slot outlives a daemon that has stopped renewing it.'),
});

/** The keys that this adds to the top level. */
export const fleetKeys = {
  groups: z.record(v.plainName, group.nullable()).describe('Replicas that share a limit across daemons.'),
};
