import { setImmediate as nextTurn } from 'node:timers/promises';
import { alertGroupSchema, ALERTS_MAX, ALERTS_MAX_BYTES } from '../contracts/alerts.js';
import { decode, refuse, type Refusal } from '../contracts/decode.js';
import type { AlertRule } from '../contracts/detector-settings.js';
import type { Target } from '../contracts/settings.js';
import type { AlertReceipt } from '../contracts/views.js';
import { readAlert, type AlertReading } from '../detect/alerts.js';
import type { Report } from '../engine/events.js';
import { MINUTE_MS } from '../text/duration.js';
import type { DiagnosisIntake, IntakeParts } from './intake.js';

/** The longest that a big group keeps anything else waiting, such as a child's exit. */
const SLICE_MS = 20;

/**
 * What follows its own resolution within a minute or two is a delivery that was overtaken or doubled. Later it is news:
 * an alert that expired while its sender was cut off comes back with the same start.
 */
function isEcho(intake: DiagnosisIntake, { report, episode }: AlertReading, wallMs: number): boolean {
  if (episode === null) return false;
  const minute = Math.floor(wallMs / MINUTE_MS);
  if ([minute, minute - 1].some((each) => intake.knows(`${episode} ${each}`))) return true;
  if (report.status === 'cleared') intake.remember(`${episode} ${minute}`);
  return false;
}

/** Takes what Alertmanager or Grafana posts. Each alert of the group stands for itself. */
export async function takeAlerts(
  { loop, redactor, log }: Pick<IntakeParts, 'loop' | 'redactor' | 'log'>,
  intake: DiagnosisIntake,
  rules: readonly AlertRule[],
  body: Uint8Array,
): Promise<({ ok: true } & AlertReceipt) | Refusal> {
  const group = decode(alertGroupSchema, body, ALERTS_MAX_BYTES);
  if (!group.ok) return intake.reject(group, body, 'http', 'a group of alerts');
  const { alerts, status, truncatedAlerts } = group.message;
  if (alerts.length > ALERTS_MAX) {
    const tooMany = refuse('too-large', `the group is over the limit of ${ALERTS_MAX} alerts`);
    return intake.reject(tooMany, body, 'http', 'a group of alerts');
  }
  if (truncatedAlerts)
    log.warn({ truncatedAlerts }, `the sender left ${truncatedAlerts} alerts out of a group; set its max_alerts to 0`);

  const admit = (name: string, firing: boolean): Target | Refusal =>
    loop.roster.admit(name, firing) ?? loop.targets.get(name) ?? refuse('unknown-target', `"${name}" is not known yet`);
  let rejected = 0;
  const slice: Report[] = [];
  let sliceEndsAt = performance.now() + SLICE_MS;
  for (const alert of alerts) {
    if (performance.now() > sliceEndsAt) {
      intake.submitTogether(slice.splice(0));
      await nextTurn();
      sliceEndsAt = performance.now() + SLICE_MS;
    }
    // The sender is told to try again, and the next daemon takes the whole group.
    if (loop.life !== 'running') break;
    const wallMs = Date.now();
    const reading = readAlert(alert, status, { rules, redactor, wallMs, admit });
    if (!reading.ok) {
      rejected += 1;
      intake.reject(reading, Buffer.from(JSON.stringify(alert)), 'http', 'an alert');
      continue;
    }
    slice.push({ ...reading.message.report, duplicate: isEcho(intake, reading.message, wallMs) });
  }
  intake.submitTogether(slice);
  const stored = (await loop.stored()) && loop.life === 'running';
  return { ok: true, accepted: alerts.length - rejected, rejected, stored };
}
