import { sight, SIGNS } from '../../contracts/failure-signs.js';
import type { CauseKind, Finding } from '../../contracts/investigation-views.js';
import type { EvidenceItem } from './evidence.js';
import { tracesIn } from './stack.js';

const OUTPUT_KINDS = ['exit', 'diagnosis', 'logs', 'probe'];
const SHORTAGES: readonly CauseKind[] = ['out-of-memory', 'disk-full'];
/** Those of PostgreSQL, MySQL, Redis, MongoDB, NATS, RabbitMQ, Kafka, memcached and Elasticsearch. */
const SERVICE_PORTS = [5432, 3306, 6379, 27017, 4222, 5672, 9092, 11211, 9200];

export interface RuleInput {
  readonly class: string;
  readonly exhibits: readonly EvidenceItem[];
  /** The ports on which the target itself, and each target that it depends on, is probed. */
  readonly ownPort: number | null;
  readonly dependencyPorts: ReadonlyMap<number, string>;
}

/** What the built-in rules find, the most probable cause first. */
export function applyRules(facts: RuleInput): Finding[] {
  const { exhibits } = facts;
  const shown = (kind: CauseKind): Finding[] =>
    exhibits.flatMap(({ id, shows }) => (shows?.kind === kind ? [{ ...shows, cites: [id], model: null }] : []));
  const outputs = OUTPUT_KINDS.flatMap((kind) => exhibits.filter((item) => item.kind === kind));
  const read = outputs.flatMap((item) => readOutput(item, facts));
  const all = [
    ...shown('payload-drift'),
    ...read,
    ...shown('dependency-refused'),
    ...shown('bad-data'),
    ...shown('new-generation'),
  ];

  const merged = new Map<string, Finding>();
  for (const finding of all) {
    const key = finding.kind === 'bad-data' ? finding.summary : finding.kind;
    const first = merged.get(key) ?? finding;
    const agrees = finding.summary === first.summary || finding.kind === 'dependency-refused';
    merged.set(key, agrees ? { ...first, cites: [...new Set([...first.cites, ...finding.cites])] } : first);
  }
  return [...merged.values()];
}

/** What stands last in a program's output is nearest to its failure. */
function readOutput(item: EvidenceItem, facts: RuleInput): Finding[] {
  const { id, lines } = item;
  const found = SIGNS.flatMap((sign) => {
    const seen = sight(sign, lines);
    if (!seen || !bearsOn(sign.kind, item, facts)) return [];
    const name = sign.kind === 'dependency-refused' ? dependencyAt(seen.name, item, facts) : seen.name;
    return name === null ? [] : [{ at: seen.at, kind: sign.kind, summary: sign.summary(name), cites: [id] }];
  });

  const [trace] = tracesIn(lines).filter(({ frames }) => frames.length > 0);
  const source = trace?.frames.flatMap(({ text }) => facts.exhibits.find(({ frame }) => frame?.text === text) ?? [])[0];
  // An exception that one of the signs explains is not a plain one.
  if (trace && source?.frame && bearsOn('code-exception', item, facts) && found.every(({ at }) => at < trace.at)) {
    const summary = `Its own code throws at ${source.frame.place}: ${trace.headline}`;
    found.push({ at: trace.at, kind: 'code-exception', summary, cites: [id, source.id] });
  }
  return found.sort((a, b) => b.at - a.at).map(({ kind, summary, cites }) => ({ kind, summary, cites, model: null }));
}

/** An error that a program printed and survived does not explain why it was later killed, or starved. */
function bearsOn(cause: CauseKind, { kind, signal }: EvidenceItem, facts: RuleInput): boolean {
  if (SHORTAGES.includes(cause)) return kind !== 'logs' || !hasExitOutput(facts);
  if (kind === 'exit') return !signal || signal === 'SIGABRT';
  if (kind === 'logs') return !hasExitOutput(facts) && (facts.class === 'crash' || facts.class === 'ambiguous');
  return kind === 'diagnosis';
}

const hasExitOutput = ({ exhibits }: RuleInput): boolean =>
  exhibits.some(({ kind, lines }) => kind === 'exit' && lines.length > 1);

/** Null where it may be the target itself that refuses, as a monitor would report it. */
function dependencyAt(
  address: string | undefined,
  { kind }: EvidenceItem,
  { ownPort, dependencyPorts }: RuleInput,
): string | undefined | null {
  const port = Number(address?.split(':').at(-1));
  const target = dependencyPorts.get(port);
  if (target !== undefined) return `${target} (${address ?? ''})`;
  return port === ownPort || (kind === 'diagnosis' && !SERVICE_PORTS.includes(port)) ? null : address;
}
