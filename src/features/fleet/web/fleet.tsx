import type { VNode } from 'preact';
import { formatDuration } from '../../../text/duration.js';
import { at } from '../../../web/client/api.js';
import { Badge, Banner, OutsideLink, Section } from '../../../web/parts/basics.js';
import { Ago } from '../../../web/parts/time.js';
import { count, spaced, tallyOf, toneOf } from '../../../web/parts/words.js';
import type { FleetDaemon, FleetGroup, FleetView } from '../views.js';

function Daemon({ daemon, own }: { daemon: FleetDaemon; own: boolean }): VNode {
  const { name, url, state, paused, lastHeard, targets, targetCount, needsPerson, needsPersonCount } = daemon;
  const page = `${url.replace(/\/$/, '')}/`;
  return (
    <li class="tight">
      <div class="row">
        <h3>{own ? name : <OutsideLink url={page}>{name}</OutsideLink>}</h3>
        <Badge word={state} />
        {paused && <Badge word="paused" />}
        <span class="muted small">
          {own ? (
            'this daemon'
          ) : (
            <>
              heard <Ago at={lastHeard} />
            </>
          )}
        </span>
      </div>
      {!own && needsPersonCount > 0 && (
        <p class="row small">
          <strong class="toned bad">{count(needsPersonCount, 'incident needs', 'incidents need')} a person:</strong>
          {needsPerson.map(({ id, target, reason }) => (
            <OutsideLink key={id} url={page + at`#/incidents/${id}`}>
              #{id} {target}, {spaced(reason)}
            </OutsideLink>
          ))}
        </p>
      )}
      <details>
        <summary>
          {count(targetCount, 'target')}
          {state !== 'live' && ', as last reported'}: {tallyOf(targets)}
        </summary>
        <p class="row legend small">
          {targets.map((target) => (
            <span key={target.name}>
              <span class={`dot ${state === 'live' ? toneOf(target.state) : 'plain'}`} />
              {target.name} <span class="muted">{target.state}</span>
            </span>
          ))}
        </p>
      </details>
    </li>
  );
}

function Group({ group: { name, maxDisrupted, caps, slots, disagreement } }: { group: FleetGroup }): VNode {
  return (
    <li class="tight">
      <div class="row">
        <h3>Group {name}</h3>
        <Badge word={`${slots.length} of ${maxDisrupted} disrupted`} tone={slots.length > 0 ? 'warn' : 'plain'} />
        {caps && (
          <span class="muted small">
            {caps.left} of {count(caps.max, 'shared attempt')} left in {formatDuration(caps.windowMs)}
          </span>
        )}
      </div>
      {slots.map(({ daemon, target, forced, since }) => (
        <p key={`${daemon} ${target}`} class="small">
          {target} on {daemon} took a slot <Ago at={since} />
          {forced && ', as it was down already'}.
        </p>
      ))}
      {disagreement !== null && <p class="small toned warn">The daemons disagree: {disagreement}</p>}
    </li>
  );
}

/** A daemon that is by itself, and has no group, has no fleet to show. */
export function Fleet({ fleet }: { fleet: FleetView }): VNode | null {
  if (fleet.daemons.length < 2 && fleet.groups.length === 0) return null;
  return (
    <Section title="Fleet">
      {fleet.cluster === 'unreachable' && (
        <Banner tone="warn">
          <strong>The cluster cannot be reached</strong> ({fleet.detail}), so this is what was last known. Dead children
          are still restarted, and whatever needs a slot waits.
        </Banner>
      )}
      <ul class="card items">
        {fleet.daemons.map((daemon) => (
          <Daemon key={daemon.name} daemon={daemon} own={daemon.name === fleet.name} />
        ))}
        {fleet.groups.map((group) => (
          <Group key={`group ${group.name}`} group={group} />
        ))}
      </ul>
    </Section>
  );
}
