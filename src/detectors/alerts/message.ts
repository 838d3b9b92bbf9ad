import { z } from 'zod';

export const ALERTS_MAX_BYTES = 4 * 1024 * 1024;
const ALERTS_MAX = 5000;
export const ALERT_MAX_BYTES = 512 * 1024;
export const ALERT_GROUP_LIMITS = { bytes: ALERTS_MAX_BYTES, longest: { max: ALERTS_MAX, of: 'alerts' } };

const labels = z.record(z.string(), z.union([z.string(), z.number(), z.boolean(), z.null()])).nullish();

export const alertSchema = z.looseObject({
  status: z.enum(['firing', 'resolved']).nullish().describe("Left out, the group's status stands in."),
  labels,
  annotations: labels,
  startsAt: z.string().nullish(),
  fingerprint: z.string().nullish(),
});
export type Alert = z.infer<typeof alertSchema>;

/** Its alerts are checked one by one, so that a bad one does not cost the others. */
export const alertGroupSchema = z.looseObject({
  status: z.string().nullish(),
  truncatedAlerts: z.number().nullish(),
  alerts: z.array(z.unknown()),
});

export const alertWebhookSchema = alertGroupSchema
  .extend({ alerts: z.array(alertSchema).max(ALERTS_MAX) })
  .describe('What Alertmanager and Grafana post to a webhook, as far as remedyd reads it.');
