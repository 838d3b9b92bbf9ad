/** Why a file cannot be read, said of one place in it. It never holds a value, which may be a secret. */
export class Unreadable extends Error {}

export type Lookup = (name: string) => string | undefined;

const NAME = /^[A-Za-z_]\w*/;
const BRACED = /^([A-Za-z_]\w*)(?:(:?)([-+?])(.*))?$/s;
const MAX_DEPTH = 16;

/** Compose's `$NAME` and `${NAME}`, with `-`, `+` and `?`, each with or without a colon. `$$` is a dollar sign. */
export function interpolate(text: string, lookup: Lookup, depth = 0): string {
  if (depth > MAX_DEPTH) throw new Unreadable('variables are nested too deeply');
  let result = '';
  let rest = text;
  for (let at = rest.indexOf('$'); at >= 0; at = rest.indexOf('$')) {
    result += rest.slice(0, at);
    rest = rest.slice(at + 1);
    const name = NAME.exec(rest)?.[0];
    if (name !== undefined) {
      result += required(name, lookup);
      rest = rest.slice(name.length);
    } else if (rest.startsWith('{')) {
      const end = closingBrace(rest);
      result += expand(rest.slice(1, end), lookup, depth);
      rest = rest.slice(end + 1);
    } else {
      result += '$';
      if (rest.startsWith('$')) rest = rest.slice(1);
    }
  }
  return result + rest;
}

/** Compose would go on with an empty value, but the shell that ran it may well have had the variable. */
export function required(name: string, lookup: Lookup): string {
  const value = lookup(name);
  if (value !== undefined) return value;
  throw new Unreadable(`the variable ${name} is set neither in the project's .env nor for remedyd`);
}

function expand(expression: string, lookup: Lookup, depth: number): string {
  const [, name, colon, operator, operand = ''] = BRACED.exec(expression) ?? [];
  if (name === undefined) throw new Unreadable('a ${...} is malformed; write $$ for a dollar sign');
  if (operator === undefined) return required(name, lookup);
  const value = operator === '?' ? required(name, lookup) : lookup(name);
  const isSet = value !== undefined && !(colon && value === '');
  if (operator === '+') return isSet ? interpolate(operand, lookup, depth + 1) : '';
  if (isSet) return value;
  if (operator === '?') throw new Unreadable(`the variable ${name} is required, and is empty`);
  return interpolate(operand, lookup, depth + 1);
}

function closingBrace(text: string): number {
  let open = 0;
  for (const { 0: brace, index } of text.matchAll(/[{}]/g)) {
    open += brace === '{' ? 1 : -1;
    if (open === 0) return index;
  }
  throw new Unreadable('a ${ is never closed; write $$ for a dollar sign');
}
