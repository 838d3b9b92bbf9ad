import { existsSync } from 'node:fs';
import { requireStored } from '../../api/route.js';
import { AUTOMATIC } from '../../engine/attempts.js';
import { whyNotDeploy } from '../../engine/deploys.js';
import type { Reason } from '../../engine/reasons.js';
import { messageOf } from '../../text/errors.js';
import { readCheckout, uncommitted } from './checkout.js';
import { releaseOf } from './details.js';
import { refusalFor, refuse, whyNotWork, type Refusal } from './guards.js';
import type { CodeFixPort } from './port.js';
import { secretPaths, sharedPaths } from './queue.js';
import type { Fix, FixRecords } from './records.js';
import { linkCheckout } from './release.js';
import type { Releases } from './releases.js';

/** Puts a ready fix live, if what it was proved on is still what runs. */
export async function deployApproved(
  host: CodeFixPort,
  records: FixRecords,
  releases: Releases,
  fix: Fix,
  actor: string,
): Promise<void> {
  const { id, target } = fix;
  const settings = host.settings();
  const { stateDir, file, repair } = settings;
  const refusal = whyNotWork(host, target);
  if (refusal) refuse(refusal);
  const reason = host.loop.ask(whyNotDeploy, { source: 'release', target, actor });
  if (reason === 'not-supervised' && actor !== AUTOMATIC) {
    records.enter(id, 'approved', {
      approvedBy: actor,
      why: `remedyd does not run ${target}, so deploy the patch yourself`,
    });
    requireStored(await host.loop.stored());
    return;
  }

  refuseFor(reason);
  const live = releases.liveOn(target);
  if (live?.state === 'deploying') refuse({ reason: 'busy', why: `code fix ${live.id} is being deployed` });

  const lapse = (cause: Refusal): never => {
    records.enter(id, 'lapsed', cause);
    return refuse(cause);
  };
  const unreadable = (error: unknown): never => refuse({ reason: 'repository-unreadable', why: messageOf(error) });
  const release = releaseOf(stateDir, id);
  const repoPath = repair.repos.get(target)?.path ?? '';
  const checkout = await readCheckout(repoPath).catch(unreadable);
  if (checkout.head !== fix.baseCommit)
    lapse({ reason: 'checkout-moved', why: 'the checkout has moved since the fix was proved; start another' });
  if ((live?.id ?? null) !== fix.carries)
    lapse({ reason: 'superseded', why: `the code that ${target} runs has changed since the fix was proved` });
  if (!existsSync(release)) lapse({ reason: 'release-lost', why: 'its folder is gone' });
  if (!releases.canRun(fix))
    refuse({
      reason: 'not-deployable',
      why: `neither the folder nor the command of ${target} leads into its checkout`,
    });
  const shared = sharedPaths(settings, target);
  const dirty = await uncommitted(checkout, [...shared, ...(file === null ? [] : [file])]).catch(unreadable);
  if (dirty !== undefined) refuse({ reason: 'checkout-dirty', why: `${dirty} has changes that are not committed` });

  const failed = (error: unknown): never =>
    refuse({ reason: 'deploy-failed', why: host.redactor.clean(messageOf(error)) });
  // What was kept from the agent is not in the release, even if it is tracked, and the service needs it.
  const withheld = secretPaths(settings, repoPath).filter((path) => existsSync(path));
  await linkCheckout(checkout.root, release, { shared: [...shared, ...withheld], stateDir }).catch(failed);
  refuseFor(await releases.deploy(fix, actor).catch(failed));
  requireStored(await host.loop.stored());
}

function refuseFor(reason: Reason | null): void {
  const refusal = refusalFor(reason);
  if (refusal) refuse(refusal);
}
