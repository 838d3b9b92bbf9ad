import { check, refuse, type Decoded, type Refusal } from '../../contracts/decode.js';
import type { Target } from '../../contracts/settings.js';
import { OWN_SOURCES, parseClass, UNMATCHED_ALERTS, type DiagnosisClass } from '../../contracts/words.js';
import type { Report } from '../../engine/events.js';
import { digest } from '../../text/digest.js';
import { EVIDENCE_MAX_LINES, type Redactor } from '../../text/redactor.js';
import { parseTime } from '../../text/time.js';
import type { AlertRule } from './config.js';
import { alertSchema, type Alert } from './message.js';

const PLAIN_NAME = /^[\w:.][\w:. -]{0,63}$/;
/** Grafana sends these, with the rule's own labels, when it could not evaluate the rule at all. */
const NO_EVIDENCE = ['DatasourceNoData', 'DatasourceError'];

export interface AlertContext {
  readonly rules: readonly AlertRule[];
  readonly redactor: Redactor;
  readonly wallMs: number;
  /** The target of that name, or why there is none. Only an alert that fires makes a new instance of a pattern. */
  admit(name: string, firing: boolean): Target | Refusal;
}

export interface AlertReading {
  readonly report: Omit<Report, 'duplicate'>;
  /** Names this firing of this alert, from its start to its end; null if it does not say when it began. */
  readonly episode: string | null;
}

/** An empty label is no label, as in Prometheus. */
function textOf(record: Alert['labels']): Map<string, string> {
  const set = Object.entries(record ?? {}).filter(([, value]) => value !== null && value !== '');
  return new Map(set.map(([key, value]) => [key, String(value)]));
}

interface Meaning {
  readonly name: string | undefined;
  /** Null for a class that we do not know. */
  readonly cause: DiagnosisClass | null;
}

/** The first rule that matches, and otherwise the alert's own labels. */
function meaningOf(labels: Map<string, string>, rules: readonly AlertRule[]): Meaning {
  const rule = rules.find(({ match }) => Object.entries(match).every(([key, value]) => labels.get(key) === value));
  const name = rule?.target.replace(/\{([^{}]+)\}/g, (whole, label: string) => labels.get(label) ?? whole);
  const cause = rule?.class ?? parseClass(labels.get('remedyd_class') ?? 'ambiguous') ?? null;
  const blind = NO_EVIDENCE.includes(labels.get('alertname') ?? '');
  return { name: name ?? labels.get('remedyd_target'), cause: blind ? 'ambiguous' : cause };
}

/** Turns one alert of a group into a report. One that leads to no target is recorded as ambiguous, never dropped. */
export function readAlert(raw: unknown, groupStatus: unknown, context: AlertContext): Decoded<AlertReading> {
  const { redactor, wallMs } = context;
  const checked = check(alertSchema, raw);
  if (!checked.ok) return checked;
  const alert = checked.message;
  const labels = textOf(alert.labels);
  if (labels.size === 0) return refuse('invalid', 'labels: an alert needs at least one');
  const annotations = textOf(alert.annotations);

  const { name, cause } = meaningOf(labels, context.rules);
  const firing = (alert.status ?? groupStatus) !== 'resolved';
  const named = context.admit(name ?? UNMATCHED_ALERTS, firing);
  const target = 'ok' in named ? context.admit(UNMATCHED_ALERTS, firing) : named;
  if ('ok' in target) return target;

  const key = `alert ${digest([...labels].sort(([a], [b]) => (a < b ? -1 : 1)))}`;
  const alertName = redactor.clean(labels.get('alertname') ?? '');
  const beganMs = parseTime(alert.startsAt ?? '');
  const lines = [
    ...('ok' in named ? [named.detail] : []),
    ...[...labels, ...annotations].map(([label, value]) => `${label}: ${value}`),
  ];
  const report = {
    target: target.name,
    class: target.name === UNMATCHED_ALERTS ? 'ambiguous' : cause,
    key,
    title: PLAIN_NAME.test(alertName) ? `Alert ${alertName}` : 'An alert',
    source: OWN_SOURCES.alerts,
    diagnosisId: null,
    status: firing ? 'firing' : 'cleared',
    confidence: null,
    // An alert that still fires is current, however long ago it began.
    ageMs: 0,
    // One that does not say when it began may be a repeat, so it counts as older than any action.
    lag: { ms: target.verify.alertTimeoutMs, beganAgoMs: Math.max(0, wallMs - (beganMs ?? 0)) },
    summary: redactor.clean(annotations.get('summary') ?? annotations.get('description') ?? alertName),
    lines: lines.slice(0, EVIDENCE_MAX_LINES).map((line) => redactor.clean(line)),
  } as const;
  return { ok: true, message: { report, episode: beganMs === undefined ? null : digest([key, beganMs]) } };
}
