// What the worker process does for the daemon. Whatever these give back is raw, and is redacted on arrival.
import { factsOf } from '../../../actuators/exec/facts.js';
import { run } from '../../../actuators/exec/run.js';
import { followLog } from '../../../actuators/process/logs-follow.js';
import type { DataCheck, ModelSettings } from '../../../contracts/investigation-settings.js';
import type { ModelCheck } from '../../../contracts/investigation-views.js';
import { readCommits } from '../../../repair/investigation/commits.js';
import type { Draft } from '../../../repair/investigation/exhibits.js';
import { excerpt } from '../../../repair/investigation/log-excerpt.js';
import { applyRules } from '../../../repair/investigation/rules.js';
import { readSources, type Grounds } from '../../../repair/investigation/source.js';
import { unfold } from '../../../repair/investigation/stack.js';
import { checkModel, complete } from '../../../repair/models/client.js';
import type { Completion, Prompt } from '../../../repair/models/port.js';

const LOG_LINES = 300;
const CHECK_OUTPUT_LINES = 20;
/** What a shell gives for a command that it could not run. */
const NOT_RUN_CODES = [126, 127];

async function log(path: string): Promise<string[]> {
  const lines: string[] = [];
  for await (const line of followLog(path, { lines: LOG_LINES, follow: false })) lines.push(...unfold(line));
  return lines.slice(-LOG_LINES);
}

interface CheckOrder extends DataCheck {
  readonly target: string;
  readonly incident: string;
  readonly env: Readonly<Record<string, string>>;
}

/** A check that did not run to its end says nothing of the data. */
async function dataCheck(
  { name, argv, cwd, timeoutMs, target, incident, env }: CheckOrder,
  signal: AbortSignal,
): Promise<Draft> {
  const outcome = await run(argv, { cwd, env, timeoutMs }, factsOf(target, 'status', { incident }), signal);
  if (outcome.kind !== 'exited') throw new Error(outcome.why);
  const { code } = outcome;
  if (NOT_RUN_CODES.includes(code)) throw new Error(outcome.lines.at(-1) ?? 'it could not be run');
  const draft = {
    kind: 'data-check',
    title: `data check ${name}, which exited with code ${code}`,
    lines: outcome.lines.slice(-CHECK_OUTPUT_LINES),
  };
  return code === 0 ? draft : { ...draft, shows: { kind: 'bad-data', summary: `The data check ${name} fails.` } };
}

export const TASKS = {
  log,
  excerpt: ({ lines, foreign }: { lines: string[]; foreign: string[] }): string[] => excerpt(lines, foreign),
  sources: ({ outputs, grounds }: { outputs: (readonly string[])[]; grounds: Grounds }): Promise<Draft[]> =>
    readSources(outputs, grounds),
  commits: readCommits,
  dataCheck,
  rules: applyRules,
  complete: ({ model, prompt }: { model: ModelSettings; prompt: Prompt }): Promise<Completion> =>
    complete(model, prompt),
  checkModels: (models: readonly ModelSettings[]): Promise<ModelCheck[]> => Promise.all(models.map(checkModel)),
};
