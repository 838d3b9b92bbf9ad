import { setTimeout as delay } from 'node:timers/promises';
import type { StepResult } from '../../contracts/skill.js';
import type { BundleName } from '../../contracts/words.js';
import { result } from './ending.js';
import type { SkillsPort } from './port.js';

const PROBE_GAP_MS = 500;
const PROBES_MAX = 5;
const FINDINGS_MAX = 30;

/** The scan of stabilise-service. One failed probe is no more a reason to restart here than it is elsewhere. */
export async function scanService(
  { loop, controllers, control, probe: runProbe }: SkillsPort,
  name: string,
  signal: AbortSignal,
): Promise<StepResult> {
  const serves = (detail: string): StepResult => result('not-needed', detail, { serving: true });
  const fails = (detail: string): StepResult => result('done', detail, { serving: false });
  const probe = loop.targets.get(name)?.probe;
  if (!probe) {
    await controllers.observe(name);
    const state = control.target(name)?.state;
    if (state === 'running') return serves('it is running, and has no probe to say more');
    return state === undefined || state === 'watched'
      ? result('failed', `nothing can tell whether ${name} serves; give it a probe`)
      : fails(`it is ${state}`);
  }
  for (let count = 1; ; count++) {
    const { ok, detail, cure } = await runProbe(probe, signal);
    signal.throwIfAborted();
    if (ok) return serves('its probe passes');
    if (cure !== null) return result('failed', `its probe gives no verdict: ${detail}. ${cure}`);
    if (count >= Math.min(probe.failures, PROBES_MAX)) return fails(`its probe fails: ${detail}`);
    await delay(Math.min(probe.everyMs, PROBE_GAP_MS), undefined, { signal });
  }
}

/** The read-only skills, which are check bundles. One fails when a check does, so that a person hears of it. */
export async function inspect({ peers }: SkillsPort, bundle: BundleName): Promise<StepResult> {
  if (!peers.checks) return result('failed', 'this build has no checks');
  const { checks } = await peers.checks.runBundle(bundle);
  const bad = checks.flatMap(({ title, last }) =>
    last?.status === 'failed' || last?.status === 'warning' ? { title, ...last } : [],
  );
  const findings = bad.flatMap(({ title, findings: all }) =>
    all
      .filter(({ status }) => status === 'failed' || status === 'warning')
      .map(({ subject, detail }) => `${title}: ${subject}: ${detail}`),
  );
  const passed = checks.filter(({ last }) => last?.status === 'passed').length;
  const detail = bad.map(({ title, summary }) => `${title}: ${summary}`).join('; ') || 'no check found anything wrong';
  return result(bad.some(({ status }) => status === 'failed') ? 'failed' : 'done', detail, {
    passed,
    findings: findings.slice(0, FINDINGS_MAX),
  });
}
