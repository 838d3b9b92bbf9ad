import type { VNode } from 'preact';
import type { HoldView, TargetView } from '../../contracts/views.js';
import { at, post } from '../client/api.js';
import { Button } from './button.js';
import { AskButton, type Field } from './question.js';
import { Moment } from './time.js';
import { short } from './words.js';

const HOLD_FIELDS: readonly Field[] = [
  {
    name: 'for',
    label: 'For',
    choices: [
      ['1h', '1 hour'],
      ['15m', '15 minutes'],
      ['4h', '4 hours'],
      ['12h', '12 hours'],
      ['1d', '1 day'],
      ['', 'Until it is lifted'],
    ],
  },
  { name: 'why', label: 'Why', hint: 'For whoever looks next.' },
];

/** "by admin until 04:00: the migration". */
export function HoldTerms({ hold: { actor, until, why } }: { hold: HoldView }): VNode {
  return (
    <>
      by {actor} until {until === null ? 'it is lifted' : <Moment at={until} />}
      {why === null ? '.' : `: ${why}`}
    </>
  );
}

export function HoldButton({ target: { name, hold } }: { target: TargetView }): VNode {
  if (hold) {
    return (
      <Button run={() => post(at`/targets/${name}/release`)} done={`The hold on ${name} is lifted.`}>
        Release
      </Button>
    );
  }
  return (
    <AskButton
      question={{
        title: `Hold ${name}`,
        text: 'While it is held, remedyd does nothing to it by itself and pages nobody about it.',
        fields: HOLD_FIELDS,
        confirm: 'Hold',
        run: (terms) => post(at`/targets/${name}/hold`, terms),
        done: `The hold on ${name} is set.`,
      }}
    />
  );
}

export function PauseButton(): VNode {
  return (
    <AskButton
      question={{
        title: 'Pause remedyd',
        text: 'This holds every target: nothing automatic is done, and no target pages.',
        fields: HOLD_FIELDS,
        confirm: 'Pause',
        run: (terms) => post('/pause', terms),
      }}
    >
      Pause all
    </AskButton>
  );
}

export function ResetButton({ name, primary }: { name: string; primary?: boolean }): VNode {
  return (
    <AskButton
      primary={primary}
      question={{
        title: `Reset ${name}`,
        text: 'This refills its budgets, lifts its pin, and closes what was left to a person. Automatic recovery starts afresh.',
        confirm: 'Reset',
        run: () => post(at`/targets/${name}/reset`),
        done: `The reset of ${name} is done.`,
      }}
    />
  );
}

interface RollBackProps {
  readonly name: string;
  /** Left out, the last that was verified before the one that runs. */
  readonly generation?: string;
  readonly primary?: boolean;
}

export function RollBackButton({ name, generation, primary }: RollBackProps): VNode {
  const which = generation === undefined ? 'the last verified generation' : `generation ${short(generation)}`;
  return (
    <AskButton
      primary={primary}
      label={generation && `Roll back to ${short(generation)}`}
      question={{
        title: `Roll back ${name}`,
        text: `This restarts it on ${which}, which stays until the declaration changes or the target is reset.`,
        confirm: 'Roll back',
        run: () => post(at`/targets/${name}/rollback`, { generation }),
        done: `The rollback of ${name} was taken up.`,
      }}
    />
  );
}
