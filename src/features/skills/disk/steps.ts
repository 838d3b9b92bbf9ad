import { statfs } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import type { Settings } from '../../../contracts/settings.js';
import type { StepRequest, StepResult } from '../../../contracts/skill.js';
import { usedPercent } from '../../../sys/disk-use.js';
import { result } from '../ending.js';
import type { StepLauncher } from '../launcher.js';

const MAIN = fileURLToPath(new URL('main.js', import.meta.url));
const TIMEOUT_MS = 30 * 60_000;

/** The steps of reduce-disk-pressure. */
export async function runDiskStep(
  request: StepRequest,
  { targets, stateDir }: Settings,
  launcher: StepLauncher,
  signal: AbortSignal,
): Promise<StepResult> {
  const { step, target, input } = request;
  const declared = targets.get(target)?.disk;
  if (!declared) return result('failed', `${target} has no disk section`);
  const disk = { ...declared, goalPercent: typeof input.goal === 'number' ? input.goal : declared.goalPercent };

  if (step === 'remediate') {
    const cleaner = { argv: [process.execPath, MAIN], cwd: '/', env: {}, timeoutMs: TIMEOUT_MS };
    const ran = await launcher.launch({ ...cleaner, request, facts: { stateDir, disk } }, signal);
    return ran.outcome === 'done' && ran.output ? (ran.output as unknown as StepResult) : ran;
  }

  const percent = usedPercent(await statfs(disk.path));
  const said = (where: string): string => `use is ${percent}%, ${where}`;
  const goal = `the goal of ${disk.goalPercent}%`;
  const output = { usedPercent: percent };
  if (percent < disk.goalPercent) return result(step === 'scan' ? 'not-needed' : 'done', said(`under ${goal}`), output);
  if (step === 'scan') return result('done', said(`not under ${goal}`), output);
  // Room that has been made is no reason to wake anybody, though it is less than was hoped for.
  return percent < disk.thresholdPercent
    ? result('done', said(`under the threshold but not ${goal}`), output)
    : result('failed', said(`still not under the threshold of ${disk.thresholdPercent}%`), output);
}
