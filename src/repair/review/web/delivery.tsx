import type { VNode } from 'preact';
import { Fact, OutsideLink } from '../../../web/parts/basics.js';
import { sentence, short } from '../../../web/parts/words.js';
import type { RefusalView } from '../views.js';

interface Props {
  readonly pending: boolean;
  readonly branch?: string | null | undefined;
  readonly commit?: string | null;
  readonly pullRequest: { readonly url: string; readonly number?: number } | null;
  readonly refusal?: RefusalView | null | undefined;
}

export function Delivery({ pending, branch, commit, pullRequest, refusal }: Props): VNode {
  return (
    <Fact name="Delivery">
      {branch && (
        <p>
          Pushed as <code>{branch}</code>{' '}
          {commit && (
            <>
              at <code>{short(commit)}</code>
            </>
          )}
        </p>
      )}
      {pullRequest && (
        <OutsideLink url={pullRequest.url}>Pull request {pullRequest.number && `#${pullRequest.number}`}</OutsideLink>
      )}
      {refusal && (
        <p class="toned bad">
          {sentence(refusal.message)} ({refusal.reason})
        </p>
      )}
      {pending && (refusal ? 'It will be tried again.' : 'Under way')}
    </Fact>
  );
}
