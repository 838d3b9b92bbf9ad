import type { VNode } from 'preact';
import { post } from '../../../web/client/api.js';
import { useData } from '../../../web/client/data.js';
import { Badge, Empty, Loaded, Section, type Parent } from '../../../web/parts/basics.js';
import { AskButton, type Question } from '../../../web/parts/question.js';
import { Ago } from '../../../web/parts/time.js';
import { capital } from '../../../web/parts/words.js';
import type { ChannelList, ChannelTrials, ChannelView, DeliveryView } from '../views.js';

function trialOf(channel: string): Question {
  return {
    title: `Test ${channel}`,
    text: 'A real message is sent, and may wake whoever is on call.',
    confirm: 'Send',
    async run() {
      const { ok, results } = await post<ChannelTrials>('/channels/test', { channel });
      if (!ok) throw new Error(`It was not delivered: ${results.map(({ detail }) => detail).join('; ')}`);
    },
    done: `The test message was delivered to ${channel}.`,
  };
}

function purposeOf({ kind, takes, standby, next, waiting, dropped }: ChannelView): string {
  return [
    capital(kind),
    standby ? 'on standby' : `takes ${takes.join(', ')}`,
    next !== null && `passes unacknowledged pages to ${next}`,
    waiting > 0 && `${waiting} waiting`,
    dropped > 0 && `${dropped} given up on`,
  ]
    .filter(Boolean)
    .join(' · ');
}

function Row(props: Parent & { name: string; purpose: string; delivery: DeliveryView }): VNode {
  const { state, delivered, failed, lastDeliveredAt, error, permanent } = props.delivery;
  return (
    <li class="row spread">
      <div class="grow">
        <div class="row">
          <h3>{props.name}</h3>
          <Badge word={state} />
        </div>
        <p class="muted small">
          {props.purpose} · {delivered} delivered, {failed} failed
          {lastDeliveredAt !== null && (
            <>
              {' '}
              · last delivery <Ago at={lastDeliveredAt} />
            </>
          )}
        </p>
        {error !== null && (
          <p class="small toned bad">
            {capital(error)}
            {permanent && '. Trying again will not mend this.'}
          </p>
        )}
      </div>
      {props.children}
    </li>
  );
}

export function Channels(): VNode {
  return (
    <Section title="Channels">
      <Loaded data={useData<ChannelList>('/channels')}>
        {({ channels, heartbeat }) => (
          <>
            {channels.length === 0 && <Empty>No channel is configured, so a page reaches nobody.</Empty>}
            {(channels.length > 0 || heartbeat) && (
              <ul class="card items">
                {channels.map((channel) => (
                  <Row key={channel.name} name={channel.name} purpose={purposeOf(channel)} delivery={channel}>
                    <AskButton label={`Test ${channel.name}`} question={trialOf(channel.name)}>
                      Test
                    </AskButton>
                  </Row>
                ))}
                {heartbeat && <Row name="Heartbeat" purpose="Says that remedyd is alive" delivery={heartbeat} />}
              </ul>
            )}
          </>
        )}
      </Loaded>
    </Section>
  );
}
