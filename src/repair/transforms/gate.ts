import { check } from '../../contracts/decode.js';
import { coerce, compileOperations, pathsOf, segmentsOf, valuesAt, type Operation } from '../../payload/operations.js';
import { compileSchema, typeOf, type Schema } from '../../payload/schema.js';
import { counted } from '../../text/counted.js';
import { Refused } from '../../text/errors.js';
import { clip, printable } from '../../text/printable.js';
import { RepositoryRefusal } from '../delivery/refusal.js';
import type { Patch } from '../delivery/types.js';
import { candidateSchema, type Candidate } from './candidate.js';
import { canonical } from './files.js';
import type { HandlerPlace, PatchResult } from './patch/types.js';
import { checkPolicy, type Policy } from './policy.js';
import { checkProvenance, type IncidentSamples } from './provenance.js';
import { replay } from './replay.js';
import type { CheckName, CheckView, Dataset, ReplayView } from './views.js';

const ORDER: readonly CheckName[] = ['shape', 'provenance', 'policy', 'replay', 'patch'];

export interface Verdict {
  readonly checks: readonly CheckView[];
  /** Null if its shape was refused. */
  candidate: Candidate | null;
  replay: ReplayView | null;
  patch: (Patch & { readonly handler: HandlerPlace }) | null;
  /** False where the patch could not be tried, which says nothing about the candidate. */
  settled: boolean;
}

export type Patcher = (operations: readonly Operation[], samples: readonly unknown[]) => Promise<PatchResult>;

/** Runs the five checks in order, and stops at the first refusal. No model has a say. */
export async function judge(
  offered: unknown,
  samples: IncidentSamples,
  policy: Policy,
  patcher: Patcher | null,
): Promise<Verdict> {
  const { dataset, datasetId } = samples;
  const checks: CheckView[] = [];
  const found: Verdict = { checks, candidate: null, replay: null, patch: null, settled: true };
  const note = (result: CheckView['result'], detail: string, reason: string | null = null): void => {
    checks.push({ name: ORDER[checks.length] ?? 'patch', result, reason, detail: clip(printable(detail), 500) });
  };
  try {
    const shaped = check(candidateSchema, offered);
    if (!shaped.ok) throw new Refused('bad-shape', shaped.detail.replaceAll('the message', 'the candidate'));
    const { operations } = (found.candidate = shaped.message);
    note('passed', `${counted(operations.length, 'operation')}, of copy and coerce only`);

    const fields = checkProvenance(shaped.message, samples);
    note('passed', "it rests on this incident's samples and schema alone");

    checkPolicy(operations, fields, policy);
    note(
      'passed',
      `no more than ${counted(policy.maxOperations, 'operation')}, and none on a protected field or a prototype key`,
    );

    found.replay = replay(datasetId, dataset, compileSchema(dataset.schema as Schema), operations);
    checkReplay(found.replay, dataset, operations);
    const passing =
      dataset.passing.length > 0
        ? `changes none of ${counted(dataset.passing.length, 'passing sample')}`
        : 'there is no passing sample to compare with';
    note(
      'passed',
      `it mends ${found.replay.mended} of ${counted(dataset.failing.length, 'failing sample')}, and ${passing}`,
    );

    if (patcher) {
      const bodies = [...dataset.failing, ...dataset.passing].map(({ body }) => body);
      const result = await patcher(operations, bodies);
      const apply = compileOperations(operations);
      if (bodies.some((body, at) => canonical(result.outputs[at]) !== canonical(apply(body))))
        throw new Refused('replay-failed', 'the added code does not give what the operations give');
      found.patch = { ...result.patch, handler: result.atIncident };
      note(
        'passed',
        `the handler at ${result.atTip.file}:${result.atTip.line} is patched on ${result.patch.baseCommit.slice(0, 12)}, and the added code gives the replay's results; the rest of the handler was not run`,
      );
    } else {
      note('skipped', 'no repository is mapped');
    }
  } catch (error) {
    if (!(error instanceof Refused)) throw error;
    found.settled = !(error instanceof RepositoryRefusal) || error.retryAfterMs === null;
    note('failed', error.message, error.reason);
    while (checks.length < ORDER.length) note('not-run', 'an earlier check failed');
  }
  return found;
}

function checkReplay(
  { failing, mended, changed, examples }: ReplayView,
  dataset: Dataset,
  operations: readonly Operation[],
): void {
  const [first] = examples;
  if (changed > 0)
    throw new Refused(
      'changes-passing',
      `it changes ${counted(changed, 'passing sample')}, such as ${first?.sample ?? ''}`,
    );

  let bodies = dataset.failing.map(({ body }) => body);
  let idle: Operation | undefined;
  for (const operation of operations) {
    const apply = compileOperations([operation]);
    const next = bodies.map(apply);
    if (next.every((body, at) => body === bodies[at])) idle ??= operation;
    bodies = next;
    if (operation.op !== 'coerce') continue;
    // A null is left as it is, and the schema says whether it may be there.
    const values = bodies.flatMap((body) => valuesAt(body, segmentsOf(operation.path)));
    const lost = values.find((value) => value !== null && coerce(value, operation.to) === undefined);
    if (lost !== undefined)
      throw new Refused(
        'lossy-coercion',
        `${operation.path} holds a value of type ${typeOf(lost)} that would lose information as ${operation.to}`,
      );
  }
  if (mended < failing)
    throw new Refused(
      'does-not-mend',
      `it leaves ${failing - mended} of ${counted(failing, 'failing sample')} failing: ${first?.faultsAfter.join('; ') ?? ''}`,
    );
  if (idle)
    throw new Refused(
      'idle-operation',
      `the ${idle.op} of ${pathsOf(idle).join(' to ')} changes no sample, so nothing shows that it is right`,
    );
}
