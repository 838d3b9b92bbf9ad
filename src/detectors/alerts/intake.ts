import type { AlertCounts } from '../../contracts/access-views.js';
import { decode, refuse, type Refusal } from '../../contracts/decode.js';
import type { Target } from '../../contracts/settings.js';
import type { Unstored } from '../../contracts/views.js';
import { NOT_STORED, SHUTTING_DOWN, type DiagnosisIntake } from '../../daemon/intake/intake.js';
import type { Report } from '../../engine/events.js';
import { ownTurn } from '../../sys/own-turn.js';
import { MINUTE_MS } from '../../text/duration.js';
import { ALERT_GROUP_LIMITS, ALERT_MAX_BYTES, alertGroupSchema } from './message.js';
import type { AlertsPort } from './port.js';
import { readAlert, type AlertReading } from './reading.js';

/** The longest that a big group keeps anything else waiting, such as a child's exit. */
const SLICE_MS = 20;
/** The engine's work on a slice comes after its reading, so time alone would not bound it. */
const SLICE_ALERTS = 200;
const TOO_LARGE = refuse('too-large', `the alert is over the limit of ${ALERT_MAX_BYTES / 1024} KiB`);

/**
 * What follows its own resolution within a minute or two is a delivery that was overtaken or doubled. Later it is news:
 * an alert that expired while its sender was cut off comes back with the same start. A new resolution is added to
 * `resolutions`.
 */
function isEcho(
  intake: DiagnosisIntake,
  { report, episode }: AlertReading,
  wallMs: number,
  resolutions: string[],
): boolean {
  if (episode === null) return false;
  const minute = Math.floor(wallMs / MINUTE_MS);
  const [present, before] = [`${episode} ${minute}`, `${episode} ${minute - 1}`];
  if (report.status === 'firing') return intake.knows(present) || intake.knows(before);
  if (intake.hasAnswered(present) || intake.hasAnswered(before)) return true;
  intake.remember(present);
  resolutions.push(present);
  return false;
}

/** Takes what Alertmanager or Grafana posts. Each alert of the group stands for itself. */
export async function takeAlerts(
  { loop, redactor, log, intake, settings }: AlertsPort,
  body: Uint8Array,
): Promise<({ ok: true } & AlertCounts) | Refusal | Unstored> {
  // The first groups have all waited for this module to load, and would be parsed in one turn.
  await ownTurn();
  const group = decode(alertGroupSchema, body, ALERT_GROUP_LIMITS);
  if (!group.ok) return intake.reject(group, body, 'http', 'a group of alerts');
  await ownTurn();
  const rules = settings().alerts;
  const { alerts, status, truncatedAlerts } = group.message;
  if (truncatedAlerts)
    log.warn({ truncatedAlerts }, `the sender left ${truncatedAlerts} alerts out of a group; set its max_alerts to 0`);

  const admit = (name: string, firing: boolean): Target | Refusal =>
    loop.registry.admit(name, firing) ??
    loop.targets.get(name) ??
    refuse('unknown-target', `"${name}" is not known yet`);
  const resolutions: string[] = [];
  const askAgain = (why: Unstored): Unstored => {
    for (const identity of resolutions) intake.expectAgain(identity);
    return why;
  };
  let rejected = 0;
  const slice: Report[] = [];
  let sliceEndsAt = performance.now() + SLICE_MS;
  for (const alert of alerts) {
    if (slice.length >= SLICE_ALERTS || performance.now() > sliceEndsAt) {
      intake.submitTogether(slice.splice(0));
      await ownTurn();
      sliceEndsAt = performance.now() + SLICE_MS;
    }
    // The sender is told to try again, and the next daemon takes the whole group.
    if (loop.life !== 'running') return askAgain(SHUTTING_DOWN);
    const wallMs = Date.now();
    const text = Buffer.from(JSON.stringify(alert));
    const reading =
      text.length > ALERT_MAX_BYTES ? TOO_LARGE : readAlert(alert, status, { rules, redactor, wallMs, admit });
    if (!reading.ok) {
      rejected += 1;
      intake.reject(reading, text, 'http', 'an alert');
      continue;
    }
    slice.push({ ...reading.message.report, duplicate: isEcho(intake, reading.message, wallMs, resolutions) });
  }
  intake.submitTogether(slice);
  return (await loop.stored()) ? { ok: true, accepted: alerts.length - rejected, rejected } : askAgain(NOT_STORED);
}
