import type { Operation } from '../../payload/operations.js';
import { compileSchema, type Schema } from '../../payload/schema.js';
import { serve } from '../../sys/worker/serve.js';
import { describeDataset, gather, readDataset, writeDataset, type Source } from './dataset.js';
import type { Patcher, Verdict } from './gate.js';
import type { PatchRequest } from './patch/types.js';
import type { Policy } from './policy.js';
import type { PostedSamples } from './posted.js';
import type { Excerpt } from './question.js';
import { replay } from './replay.js';
import type { Dataset, DatasetView, ReplayView, Sample, SamplesReceipt } from './views.js';

const EXCERPT_SAMPLES = 8;

export type Repository = Omit<PatchRequest, 'operations' | 'samples' | 'signal'>;

interface DatasetRef {
  readonly stateDir: string;
  readonly dataset: string;
}

interface CheckInput extends DatasetRef {
  readonly incident: string;
  readonly policy: Policy;
  readonly repository: Repository | null;
}

interface CheckResult extends Verdict {
  /** The repository's commits at the time when the patch was refused. */
  readonly repositoryState: string | null;
}

/** Null if no sample fails. */
async function collect(source: Source & { freeze: boolean }): Promise<DatasetView | null> {
  const dataset = await gather(source);
  if (dataset.failing.length === 0) return null;
  if (source.freeze) await writeDataset(source.stateDir, dataset);
  return describeDataset(dataset, compileSchema(source.declared.schema));
}

/** Null if the repository cannot be reached. */
async function repositoryState(repository: Repository, signal: AbortSignal): Promise<string | null> {
  const { inPrivateClone } = await import('../delivery/clone.js');
  return inPrivateClone({ ...repository, signal }, async (clone) => {
    const tip = await clone.transfer([
      'ls-remote',
      clone.checkout.remote ? 'origin' : 'checkout',
      `refs/heads/${repository.repo.branch}`,
    ]);
    return `${tip} ${repository.commit ?? (await clone.transfer(['ls-remote', 'checkout', 'HEAD']))}`;
  }).catch(() => null);
}

/** With no candidate offered, the built-in proposer makes one. */
async function gate(
  { stateDir, dataset: datasetId, incident, policy, repository, offered }: CheckInput & { offered?: unknown },
  signal: AbortSignal,
): Promise<CheckResult> {
  const [{ judge }, { derive }] = await Promise.all([import('./gate.js'), import('./proposer.js')]);
  const dataset = await readDataset(stateDir, datasetId);
  const candidate: unknown = offered === undefined ? derive(dataset, compileSchema(dataset.schema as Schema)) : offered;
  const patcher: Patcher | null =
    repository &&
    (async (operations, bodies) => {
      const { preparePatch } = await import('./patch/prepare.js');
      return preparePatch({ ...repository, operations, samples: bodies, signal });
    });
  const verdict = await judge(candidate, { incident, datasetId, dataset }, policy, patcher);
  const refused = repository && verdict.settled && verdict.checks.at(-1)?.result === 'failed';
  return { ...verdict, repositoryState: refused ? await repositoryState(repository, signal) : null };
}

/** All the heavy work, each piece of which runs in a process of its own, and loads only what it needs. */
export const JOBS = {
  samples: async (posted: PostedSamples): Promise<SamplesReceipt> => (await import('./posted.js')).takeSamples(posted),
  collect,
  gate,
  repositoryState,

  read: ({ stateDir, dataset }: DatasetRef): Promise<Dataset> => readDataset(stateDir, dataset),

  async replay({
    stateDir,
    dataset: id,
    operations,
  }: DatasetRef & { operations: readonly Operation[] }): Promise<ReplayView> {
    const dataset = await readDataset(stateDir, id);
    return replay(id, dataset, compileSchema(dataset.schema as Schema), operations);
  },

  async excerpt({ stateDir, dataset }: DatasetRef): Promise<Excerpt> {
    const { schema, failing, passing } = await readDataset(stateDir, dataset);
    const lines = (some: readonly Sample[]): string[] =>
      some.slice(0, EXCERPT_SAMPLES).map(({ id, body }) => `${id} ${JSON.stringify(body)}`);
    return { schema: JSON.stringify(schema), failing: lines(failing), passing: lines(passing) };
  },
};

serve(JOBS);
