import type { VNode } from 'preact';
import { useContext } from 'preact/hooks';
import type { GenerationList, IncidentDetail, StatusView, TargetView } from '../../contracts/views.js';
import { CLASSES } from '../../contracts/words.js';
import { at, post } from '../client/api.js';
import { useData } from '../client/data.js';
import { Extensions } from '../extension.js';
import { Badge, Banner, Empty, Fact, Section, Table } from '../parts/basics.js';
import { Button } from '../parts/button.js';
import { AskButton, type Question } from '../parts/question.js';
import { HoldButton, HoldTerms, ResetButton, RollBackButton } from '../parts/target-buttons.js';
import { Budgets, isSupervised, Outage, TargetBadges, usageOf } from '../parts/targets.js';
import { Ago, Moment } from '../parts/time.js';
import { capital, short } from '../parts/words.js';
import { RecentIncidents } from './overview.js';

function drillOf(name: string): Question {
  return {
    title: `Drill ${name}`,
    text: 'A simulated incident goes round the whole loop. It touches nothing unless you say so here.',
    fields: [
      { name: 'class', label: 'Class', choices: CLASSES.map((cause) => [cause, cause]) },
      { name: 'fail', label: 'Have every simulated remedy fail', checkbox: true },
      { name: 'page', label: 'Really send its pages', checkbox: true },
      { name: 'act', label: 'Really carry out the remedy', checkbox: true },
      { name: 'keep', label: 'Keep it in the history', checkbox: true },
    ],
    confirm: 'Start the drill',
    async run({ class: cause, ...ticked }) {
      const flags = Object.fromEntries(Object.keys(ticked).map((flag) => [flag, true]));
      const { id } = await post<IncidentDetail>(at`/targets/${name}/drill`, { class: cause, ...flags });
      location.hash = at`#/incidents/${id}`;
    },
  };
}

function Buttons({ target, drills }: { target: TargetView; drills: boolean }): VNode {
  const { name, state, rungs } = target;
  const supervised = isSupervised(target);
  const idle = ['stopped', 'down', 'finished'].includes(state);
  const ask = (verb: string, text: string): VNode => (
    <AskButton
      question={{
        title: `${capital(verb)} ${name}`,
        text,
        confirm: capital(verb),
        run: () => post(at`/targets/${name}/${verb}`),
        done: `The ${verb} of ${name} was taken up.`,
      }}
    />
  );
  return (
    <div class="row">
      {supervised && idle && <Button run={() => post(at`/targets/${name}/start`)}>Start</Button>}
      {rungs.some(({ actions }) => actions.includes('restart')) &&
        ask('restart', 'It is restarted now, and none of its automatic budget is spent.')}
      {supervised && state !== 'stopped' && ask('stop', 'It stays stopped until somebody starts it.')}
      <HoldButton target={target} />
      <ResetButton name={name} />
      {target.canRollBack && <RollBackButton name={name} />}
      {drills && <AskButton question={drillOf(name)}>Drill</AskButton>}
    </div>
  );
}

function Ladder({ rungs }: Pick<TargetView, 'rungs'>): VNode {
  return (
    <ol>
      {rungs.map(({ actuator, actions, gates, unavailable }) => (
        <li key={actuator}>
          <strong>{actuator}</strong>:{' '}
          {actions.map((action) => (gates[action] ? `${action} (needs ${gates[action]})` : action)).join(', ')}
          {unavailable !== null && <span class="toned bad"> · unavailable: {unavailable}</span>}
        </li>
      ))}
      <li>{rungs.length > 0 ? 'Then a page' : 'Only a page'}</li>
    </ol>
  );
}

function Facts({ target }: { target: TargetView }): VNode {
  const { pid, probe, intent, shedUntil, request, group, budgets, detectors } = target;
  const text = (value: unknown): string => (typeof value === 'string' ? value : JSON.stringify(value));
  return (
    <dl class="card padded facts">
      <Fact name="Since">
        <Ago at={target.since} />
        {pid !== null && `, as process ${pid}`}
      </Fact>
      {usageOf(target) !== null && <Fact name="Uses">{usageOf(target)}</Fact>}
      {target.downSince !== null && (
        <Fact name="Outage">
          <Outage target={target} />
        </Fact>
      )}
      {probe !== null && <Fact name="Probe">{capital(probe)}</Fact>}
      {intent && (
        <Fact name="Intent">
          {capital(intent.intent)} <HoldTerms hold={{ ...intent, why: null }} />
        </Fact>
      )}
      {shedUntil !== null && (
        <Fact name="Shed until">
          <Moment at={shedUntil} />
        </Fact>
      )}
      {request !== null && <Fact name="Waiting to run">{request}</Fact>}
      {group !== null && <Fact name="Group">{target.disrupted ? `${group}, of which it holds a slot` : group}</Fact>}
      {Object.keys(budgets).length > 0 && (
        <Fact name="Budgets">
          <Budgets target={target} />
        </Fact>
      )}
      <Fact name="Ladder">
        <Ladder rungs={target.rungs} />
      </Fact>
      {Object.entries(detectors).map(([detector, facts]) => (
        <Fact key={detector} name={capital(detector)}>
          {Object.entries(facts)
            .flatMap(([fact, value]) => (value === null ? [] : [`${fact} ${text(value)}`]))
            .join(', ')}
        </Fact>
      ))}
    </dl>
  );
}

function Generations({ name }: { name: string }): VNode | null {
  const generations = useData<GenerationList>(at`/targets/${name}/generations`).value?.generations ?? [];
  if (generations.length === 0) return null;
  return (
    <Section title="Generations">
      <Table heads={['Generation', 'Status', 'First verified', 'Action']}>
        {generations.map(({ id, revision, verifiedAt, running, declared, pinned }) => (
          <tr key={id}>
            <th scope="row">
              <code>{short(id)}</code> {revision !== null && <span class="muted">revision {revision}</span>}
            </th>
            <td>
              <span class="row">
                {running && <Badge word="current" tone="busy" />}
                {declared && <Badge word="declared" />}
                {pinned && <Badge word="pinned" tone="warn" />}
              </span>
            </td>
            <td class="muted">{verifiedAt === null ? 'never' : <Ago at={verifiedAt} />}</td>
            <td>{!running && verifiedAt !== null && <RollBackButton name={name} generation={id} />}</td>
          </tr>
        ))}
      </Table>
    </Section>
  );
}

export function TargetPage({ name, status }: { name: string; status: StatusView }): VNode {
  const target = status.targets.find((each) => each.name === name);
  const sections = useContext(Extensions).flatMap(({ TargetSection }) => TargetSection ?? []);
  const incidents = (
    <RecentIncidents path={at`/incidents?limit=10&target=${name}`} all={at`#/incidents?target=${name}`} />
  );
  return (
    <>
      <div class="row spread">
        <div class="row">
          <h1>{name}</h1>
          {target && <TargetBadges target={target} />}
        </div>
        {target && <Buttons target={target} drills={status.drills} />}
      </div>
      {target?.hold && (
        <Banner tone="warn">
          <strong>Held</strong> <HoldTerms hold={target.hold} />
        </Banner>
      )}
      {target ? <Facts target={target} /> : <Empty>No target has this name now.</Empty>}
      {target && sections.map((Extra, index) => <Extra key={index} name={name} />)}
      {incidents}
      {target && <Generations name={name} />}
    </>
  );
}
