import type { VNode } from 'preact';
import { Badge } from '../../../web/parts/basics.js';
import { capital, spaced } from '../../../web/parts/words.js';

interface Check {
  readonly name: string;
  readonly result: string;
  readonly detail: string | null;
}

export function Checklist({ checks }: { checks: readonly Check[] }): VNode {
  return (
    <ol class="checklist">
      {checks.map(({ name, result, detail }) => (
        <li key={name}>
          <strong>{capital(spaced(name))}</strong>
          <span>
            <Badge word={result} />
          </span>
          <span class="muted">{detail}</span>
        </li>
      ))}
    </ol>
  );
}
