import { percentDecoded } from '../../text/percent-decoded.js';
import { Signal } from './signal.js';

/** Where the reader is: `#/incidents/12?show=open`. */
export interface Place {
  readonly segments: readonly string[];
  readonly query: URLSearchParams;
}

function here(): Place {
  const [path = '', search] = location.hash.slice(1).split('?');
  return { segments: path.split('/').filter(Boolean).map(percentDecoded), query: new URLSearchParams(search) };
}

export const place = new Signal(here());
addEventListener('hashchange', () => place.set(here()));

/** Leaves no trace of the present address in the browser's history. */
export function replacePlace(hash: string): void {
  history.replaceState(null, '', hash);
  place.set(here());
}

export function withQuery(path: string, query: Readonly<Record<string, string | null>>): string {
  const given = Object.entries(query).flatMap(([key, value]) => (value ? [[key, value]] : []));
  return given.length > 0 ? `${path}?${new URLSearchParams(given).toString()}` : path;
}
