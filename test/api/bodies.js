const list = (count, make) => Array.from({ length: count }, (_, at) => make(at));
const keyed = (count, prefix = 'k') => Object.fromEntries(list(count, (at) => [`${prefix}${at}`, 1]));
const group = (alerts) => JSON.stringify({ alerts });
const ALERTS = '/intake/alertmanager';
const BATCH = { 'content-type': 'application/cloudevents-batch+json' };

/** An alert of the size and shape that a Kubernetes cluster's monitoring sends. */
const usualAlert = (at) => ({
  status: 'firing',
  labels: {
    alertname: 'KubePodNotReady',
    pod: `checkout-${at}`,
    ...Object.fromEntries(list(14, (each) => [`label_${each}`, `value-${each}`])),
  },
  annotations: { summary: 'A pod is not ready', description: `checkout-${at} has not been ready for 15 minutes` },
  startsAt: '2026-12-25T03:00:00Z',
  endsAt: '0001-01-01T00:00:00Z',
  generatorURL: 'http://prometheus.example.test/graph?g0.expr=kube_pod_status_ready',
  fingerprint: at.toString(16).padStart(16, '0'),
});

/** Bodies that are costly for their size, each with the answer that it gets. They expect a target named `site`. */
export const COSTLY = {
  'a million empty lists as alerts': {
    path: ALERTS,
    body: group(list(1_300_000, () => [])),
    answer: { status: 413, body: { error: /5000 alerts, or of as many other entries/ } },
  },
  'a million empty lists, a thousand at a time': {
    path: ALERTS,
    body: group(list(1000, () => list(1000, () => []))),
    answer: { status: 413, body: { error: /250000 values/ } },
  },
  'nothing but brackets': {
    path: ALERTS,
    body: '['.repeat(2_000_000) + ']'.repeat(2_000_000),
    answer: { status: 400, body: { reason: 'too-deep' } },
  },
  'an alert with 200,000 labels': {
    path: ALERTS,
    body: group([{ labels: keyed(200_000) }]),
    answer: { status: 413, body: { error: /5000 alerts, or of as many other entries/ } },
  },
  'alerts with 5,000 labels, no two of one name': {
    path: ALERTS,
    body: group(list(48, (at) => ({ labels: keyed(5000, `k${at}_`) }))),
    answer: { status: 202, body: { accepted: 48 } },
  },
  'objects of which no two have one shape': {
    path: ALERTS,
    body: group([list(24, (row) => list(5000, (at) => keyed(1, `k${row}_${at}`)))]),
    answer: { status: 202, body: { rejected: 1 } },
  },
  'an alert with megabytes of text, beside a good one': {
    path: ALERTS,
    body: group([{ labels: { a: 'b' }, annotations: { summary: '\u200b'.repeat(1_300_000) } }, usualAlert(0)]),
    answer: { status: 202, body: { accepted: 1, rejected: 1 } },
  },
  'alerts of unfinished escape sequences': {
    path: ALERTS,
    body: group(list(4, () => ({ labels: { a: 'b' }, annotations: { summary: `\x1b${';'.repeat(250_000)}` } }))),
    answer: { status: 202, body: { accepted: 4 } },
  },
  'a diagnosis of unfinished escape sequences': {
    path: '/diagnoses',
    body: JSON.stringify({ target: 'site', class: 'ambiguous', summary: `\x1b${';'.repeat(64_000)}` }),
    answer: { status: 202 },
  },
  '5,000 malformed alerts': {
    path: ALERTS,
    body: group(list(5000, () => 0)),
    answer: { status: 202, body: { rejected: 5000 } },
  },
  '5,000 usual alerts': {
    path: ALERTS,
    body: group(list(5000, usualAlert)),
    answer: { status: 202, body: { accepted: 5000, rejected: 0 } },
  },
  'a batch of 30,000 numbers': {
    path: '/diagnoses',
    headers: BATCH,
    body: JSON.stringify(list(30_000, () => 0)),
    answer: { status: 413, body: { error: /1000 events/ } },
  },
  'a full batch of events': {
    path: '/diagnoses',
    headers: BATCH,
    body: JSON.stringify(
      list(800, (at) => ({ specversion: '1.0', id: `${at}`, source: 's', type: 'x', subject: 'site' })),
    ),
    answer: { status: 202, body: { events: { length: 800 } } },
  },
  'a diagnosis with 30,000 pieces of evidence': {
    path: '/diagnoses',
    body: JSON.stringify({ target: 'site', class: 'ambiguous', evidence: list(30_000, () => 0) }),
    answer: { status: 202 },
  },
  'a replay of 30,000 malformed operations': {
    path: '/incidents/1/replay',
    body: JSON.stringify({ operations: list(30_000, () => 0) }),
    answer: { status: 400 },
  },
};
