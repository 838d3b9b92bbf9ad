import type { ComponentChildren, VNode } from 'preact';
import { useId, useState } from 'preact/hooks';
import { OWN_SOURCES } from '../../contracts/words.js';
import { at } from '../client/api.js';
import type { Data } from '../client/data.js';
import { outage } from '../client/live.js';
import { useSignal } from '../client/signal.js';
import { sentence, spaced, toneOf, type Tone } from './words.js';

export interface Parent {
  readonly children?: ComponentChildren;
}

export function Badge({ word, tone = toneOf(word) }: { word: string; tone?: Tone }): VNode {
  return <span class={`badge ${tone}`}>{spaced(word)}</span>;
}

export function Section({ title, tools, children }: Parent & { title: string; tools?: ComponentChildren }): VNode {
  const id = useId();
  return (
    <section class="stack" aria-labelledby={id}>
      <div class="row spread">
        <h2 id={id}>{title}</h2>
        <div class="row">{tools}</div>
      </div>
      {children}
    </section>
  );
}

export function Empty({ children }: Parent): VNode {
  return <p class="card empty">{children}</p>;
}

export function Banner({ tone, tools, children }: Parent & { tone: Tone; tools?: ComponentChildren }): VNode {
  return (
    <div class={`banner row spread ${tone}`}>
      <p>{children}</p>
      {tools}
    </div>
  );
}

export function Fact({ name, children }: Parent & { name: string }): VNode {
  return (
    <>
      <dt>{name}</dt>
      <dd>{children}</dd>
    </>
  );
}

/** It takes the focus so that the keyboard can scroll it. */
export function Lines({ lines }: { lines: readonly string[] }): VNode | null {
  return lines.length > 0 ? <pre tabIndex={0}>{lines.join('\n')}</pre> : null;
}

/** Lines under a title that folds them away. */
export function Folded({ title, lines, open }: { title: string; lines: readonly string[]; open?: boolean }): VNode {
  return (
    <details open={open}>
      <summary>{title}</summary>
      <Lines lines={lines} />
    </details>
  );
}

export function Table({ heads, children }: Parent & { heads: readonly string[] }): VNode {
  return (
    <div class="card">
      <table class="table">
        <thead>
          <tr>
            {heads.map((head) => (
              <th key={head} scope="col">
                {head}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}

interface TabsProps {
  readonly label: string;
  readonly tabs: readonly (readonly [name: string, href: string, current: boolean])[];
}

export function Tabs({ label, tabs }: TabsProps): VNode {
  return (
    <nav class="tabs" aria-label={label}>
      {tabs.map(([name, href, current]) => (
        <a key={href} href={href} aria-current={current ? 'page' : undefined}>
          {name}
        </a>
      ))}
    </nav>
  );
}

/** The daemon's own incidents name it as their target, and it has no page as one. */
export function TargetLink({ name }: { name: string }): VNode {
  return name === OWN_SOURCES.daemon ? <span>{name}</span> : <a href={at`#/targets/${name}`}>{name}</a>;
}

/** The address came from another system, so anything but a web address is not made a link. */
export function OutsideLink({ url, children }: Parent & { url: string }): VNode {
  if (!/^https?:\/\//i.test(url)) return <span>{children}</span>;
  return (
    <a href={url} target="_blank" rel="noreferrer">
      {children}
    </a>
  );
}

/** Draws an answer once there is one, and says so when it could not be read. */
export function Loaded<Value>({ data, children }: { data: Data<Value>; children: (value: Value) => VNode }): VNode {
  const saidAbove = useSignal(outage) !== null;
  const { value, error } = data;
  if (value === undefined) return error === null ? <p class="muted">Loading…</p> : <Empty>{sentence(error)}</Empty>;
  return (
    <>
      {error !== null && !saidAbove && <Banner tone="warn">This may be out of date: {error}.</Banner>}
      {children(value)}
    </>
  );
}

/** The first few of a long list, and the button that adds more. */
export function useFew<Item>(items: readonly Item[], step: number): [few: readonly Item[], more: VNode | null] {
  const [limit, setLimit] = useState(step);
  const left = items.length - limit;
  const more = (
    <p>
      <button type="button" onClick={() => setLimit(limit + step)}>
        Show {Math.min(step, left)} more
      </button>
    </p>
  );
  return [items.slice(0, limit), left > 0 ? more : null];
}

export function Part({ title, children }: Parent & { title: string }): VNode {
  return (
    <li class="stack">
      <h4>{title}</h4>
      {children}
    </li>
  );
}
