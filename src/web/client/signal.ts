import { useLayoutEffect, useState } from 'preact/hooks';

/** One value that lives outside the component tree, and tells those who follow it when it changes. */
export class Signal<Value> {
  readonly #followers = new Set<(value: Value) => void>();
  #value: Value;

  constructor(value: Value) {
    this.#value = value;
  }

  get value(): Value {
    return this.#value;
  }

  set(value: Value): void {
    if (Object.is(value, this.#value)) return;
    this.#value = value;
    for (const follower of [...this.#followers]) follower(value);
  }

  follow(follower: (value: Value) => void): () => void {
    this.#followers.add(follower);
    return () => void this.#followers.delete(follower);
  }
}

export function useSignal<Value>(signal: Signal<Value>): Value {
  const [, redraw] = useState({});
  useLayoutEffect(() => signal.follow(() => redraw({})), [signal]);
  return signal.value;
}
