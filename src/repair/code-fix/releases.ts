import { existsSync } from 'node:fs';
import type { Settings, Target } from '../../contracts/settings.js';
import type { RecordTable } from '../../daemon/record-table.js';
import { AUTOMATIC } from '../../engine/attempts.js';
import { isEngaged } from '../../engine/condition.js';
import type { Reason } from '../../engine/reasons.js';
import { digest } from '../../text/digest.js';
import { messageOf } from '../../text/errors.js';
import { readCheckout } from './checkout.js';
import { releaseOf } from './details.js';
import { pointAt } from './overlay.js';
import type { CodeFixPort } from './port.js';
import { AUTO, type Fix, type FixRecords } from './records.js';

/** The fix that a target's declaration is pointed at. */
interface Overlay {
  readonly fix: string;
  /** A digest of all that the operator declared when that was last read. */
  readonly exact: string;
}

type Lapse = readonly [reason: string, why: string];

const revisionOf = ({ baseCommit, id }: Fix): string => `${baseCommit?.slice(0, 12) ?? ''}+fix.${id}`;

/** Which code runs. A change to the rest of the declaration, such as a variable, must not bring the bug back. */
const basisOf = ({ process, revision }: Target): string => digest([process?.argv, process?.cwd, revision]);
const exactOf = (target: Target): string => digest([basisOf(target), target.process?.env, target.files]);

/** Points targets at the releases of their fixes, and follows what the engine makes of that. */
export class Releases {
  private readonly overlays: RecordTable<Overlay>;
  /** The targets as the operator wrote them. */
  private written: ReadonlyMap<string, Target> = new Map();
  /** What `amend` found. It counts only once the reload has been accepted. */
  private pending: (() => void)[] = [];

  constructor(
    private readonly host: CodeFixPort,
    private readonly records: FixRecords,
  ) {
    this.overlays = host.table('code-fix-overlays');
    host.events.on('target', (name) => this.follow(name));
  }

  async amend(settings: Settings): Promise<Settings> {
    const targets = new Map(settings.targets);
    const pending = [(): void => void (this.written = settings.targets)];
    for (const [name, overlay] of this.overlays.entries()) {
      const target = settings.targets.get(name);
      const stored = this.records.get(overlay.fix);
      // A changed declaration lifts the pin, which must not bring back what was rolled back.
      const dropped = stored?.state === 'rolled-back' && (!target || exactOf(target) !== overlay.exact);
      const fix = dropped ? this.fallbackOf(stored) : stored;
      const lapse = fix && (await this.lapseOf(fix, target, settings));
      const amended = fix && target && !lapse ? this.pointed(target, fix, settings.stateDir) : null;
      if (amended) targets.set(name, amended);
      pending.push(() => {
        this.overlays.set(name, fix && target && amended ? { fix: fix.id, exact: exactOf(target) } : null);
        if (!lapse) return;
        for (const ended of [fix, this.records.get(fix.carries)]) {
          if (ended?.state === 'live' || ended?.state === 'deploying')
            this.records.enter(ended.id, 'lapsed', { reason: lapse[0], why: lapse[1] });
        }
      });
    }
    this.pending = pending;
    return { ...settings, targets };
  }

  commit(): void {
    for (const step of this.pending.splice(0)) step();
    for (const [name] of this.overlays.entries()) this.follow(name);
  }

  /** The fix that the target is meant to be running, on which the next one builds. */
  liveOn(target: string): Fix | undefined {
    const fix = this.records.get(this.overlays.get(target)?.fix);
    return fix?.state === 'rolled-back' ? this.fallbackOf(fix) : fix;
  }

  /** Whether the engine may still start a process in its release. */
  isNeeded(fix: Fix): boolean {
    const generations = this.host.loop.state.targets.get(fix.target)?.generation;
    const current = this.records.get(this.overlays.get(fix.target)?.fix);
    const { running, verified, pin, proven = [] } = generations ?? {};
    if (current?.id === fix.id || current?.carries === fix.id) return true;
    if (fix.generation !== null && [running, verified, pin?.generation].includes(fix.generation)) return true;
    return proven.some(({ id, revision }) => id === fix.generation || revision === revisionOf(fix));
  }

  canRun(fix: Fix): boolean {
    const target = this.written.get(fix.target);
    return target !== undefined && this.pointed(target, fix, this.host.settings().stateDir) !== null;
  }

  /** Gives the engine's reason if it refuses, and then nothing has changed. */
  deploy(fix: Fix, actor: string): Promise<Reason | null> {
    const { id, target: name } = fix;
    return this.point(name, fix, actor, (target) => {
      const replaced = this.host.loop.state.targets.get(name)?.generation.running ?? null;
      const deployment = { basis: basisOf(target), exact: exactOf(target), replaced };
      this.records.enter(id, 'deploying', { approvedBy: actor === AUTOMATIC ? AUTO : actor, deployment });
    });
  }

  /** Points the target at a fix, or with none at what the operator wrote, unless it is pointed elsewhere meanwhile. */
  private point(
    name: string,
    fix: Fix | undefined,
    actor: string,
    then?: (target: Target) => void,
  ): Promise<Reason | null> {
    const before = this.overlays.get(name)?.fix;
    let target: Target | undefined;
    return this.host.deploy({
      actor,
      declaration: () => {
        target = this.written.get(name);
        if (!target || this.overlays.get(name)?.fix !== before) return null;
        return fix ? this.pointed(target, fix, this.host.settings().stateDir) : target;
      },
      onAccepted: () => {
        if (!target) return;
        this.overlays.set(name, fix ? { fix: fix.id, exact: exactOf(target) } : null);
        then?.(target);
      },
    });
  }

  /** The fix to run after this one is rolled back: the one that it was built on, unless that was rolled back too. */
  private fallbackOf(fix: Fix): Fix | undefined {
    const carried = this.records.get(fix.carries);
    return carried?.state === 'rolled-back' ? undefined : carried;
  }

  private pointed(target: Target, fix: Fix, stateDir: string): Target | null {
    if (!target.process || !fix.release) return null;
    const process = pointAt(target.process, { ...fix.release, release: releaseOf(stateDir, fix.id) });
    return process && { ...target, process, revision: revisionOf(fix) };
  }

  private async lapseOf(fix: Fix, target: Target | undefined, settings: Settings): Promise<Lapse | undefined> {
    const repo = settings.repair.repos.get(fix.target);
    if (!target || !repo || basisOf(target) !== fix.deployment?.basis)
      return ['declaration-changed', `the command, folder, revision or repository of ${fix.target} was changed`];
    if (!fix.release || !existsSync(releaseOf(settings.stateDir, fix.id)))
      return ['release-lost', 'its folder is gone'];
    // A checkout that cannot be read has not been seen to move.
    const head = (await readCheckout(repo.path).catch(() => null))?.head ?? fix.baseCommit;
    return head === fix.baseCommit
      ? undefined
      : ['checkout-moved', `the checkout is now at ${head?.slice(0, 12) ?? ''}`];
  }

  private follow(name: string): void {
    const { state, life } = this.host.loop;
    const overlay = this.overlays.get(name);
    const fix = this.records.get(overlay?.fix);
    const target = state.targets.get(name);
    if (!overlay || !fix || !target || life !== 'running') return;
    const { pin, proven, running, declared, unproven } = target.generation;
    const incidents = target.incidents.flatMap((id) => state.incidents.get(id) ?? []);
    const settled = !target.request && !state.runtimes.get(name)?.operation && !incidents.some(isEngaged);
    const pinnedTo = (each: Fix): boolean =>
      proven.some(({ id, revision }) => id === pin?.generation && revision === revisionOf(each));
    const carried = this.records.get(fix.carries);

    if (!pin || pinnedTo(fix)) {
      if (running !== (pin?.generation ?? declared) || (fix.state === 'live' && fix.generation === running)) return;
      if (!settled && (unproven !== null || pin)) {
        if (fix.generation !== running) this.records.change(fix.id, { generation: running });
        return;
      }
      this.records.enter(fix.id, 'live', { generation: running });
      if (carried?.state === 'live')
        this.records.enter(carried.id, 'lapsed', { reason: 'superseded', why: `code fix ${fix.id} includes it` });
      return;
    }

    if (running !== pin.generation || state.runtimes.get(name)?.operation) return;
    if (fix.state !== 'rolled-back') {
      const failed = fix.state === 'deploying';
      const why = `${failed ? 'its generation failed, and ' : ''}${name} went back to generation ${pin.generation}`;
      const ending = { reason: failed ? 'verification-failed' : 'rolled-back', why };
      this.records.enter(fix.id, 'rolled-back', ending);
      if (carried && !pinnedTo(carried)) this.records.enter(carried.id, 'rolled-back', ending);
    }
    // Where the declaration without the fix is what runs again, the fix leaves it, and no pin is needed.
    if (!settled || pin.generation !== fix.deployment?.replaced || overlay.exact !== fix.deployment.exact) return;
    this.point(name, this.fallbackOf(fix), 'rollback').catch((error: unknown) =>
      this.host.log.error({ target: name }, `${name} stays pinned: ${messageOf(error)}`),
    );
  }
}
