import type { Operation } from '../../payload/operations.js';

const TYPES = { string: 'text', number: 'a number', integer: 'a whole number', boolean: 'true or false' } as const;

export function inWords(operation: Operation): string {
  return operation.op === 'copy'
    ? `Where ${operation.to} is absent and ${operation.from} is present, give the first the value of the second.`
    : `Convert ${operation.path} to ${TYPES[operation.to]} where that loses nothing, and leave any other value as it is.`;
}

/** Sentences only: with no repository, anything that looked like the user's code would be invented. */
export function adviceFor(route: string, operations: readonly Operation[]): string[] {
  return [
    `Find where the body of ${route} is first read, before it is validated.`,
    ...operations.map(inWords),
    'Deploy that, and record it here as a manual repair. If the sender did not mean to change its payload, tell them.',
  ];
}
