import { pathsOf, PROTOTYPE_KEYS, segmentsOf, type Operation } from '../../payload/operations.js';
import { Refused } from '../../text/errors.js';
import { isWithin, wordsOf } from './dataset.js';

/** A field is protected if its name holds one of these as whole words, as `isAdmin` and `api_key` do. */
const PROTECTED_WORDS =
  /\b(password|passwd|secret|token|credential|signature|auth|authorization|(api|access|private) ?key|role|admin|permission|privilege|scope)s?\b/;

export interface Policy {
  readonly maxOperations: number;
  readonly protectedFields: readonly string[];
}

/** `fields` is all that the samples hold, before and after the operations: to copy an object is to touch all in it. */
export function checkPolicy(
  operations: readonly Operation[],
  fields: ReadonlySet<string>,
  { maxOperations, protectedFields }: Policy,
): void {
  if (operations.length > maxOperations)
    throw new Refused(
      'too-many-operations',
      `it has ${operations.length} operations, and repair.transforms.maxOperations allows ${maxOperations}`,
    );
  const pointers = protectedFields.filter((each) => each.startsWith('/'));
  const squeezed = (name: string): string => wordsOf(name).join('');
  const names = new Set(protectedFields.filter((each) => !each.startsWith('/')).map(squeezed));
  const paths = operations.flatMap(pathsOf);
  for (const path of [...paths, ...[...fields].filter((field) => paths.some((parent) => isWithin(field, parent)))]) {
    const keys = segmentsOf(path);
    if (keys.some((key) => PROTOTYPE_KEYS.includes(key)))
      throw new Refused('prototype-key', `${path} goes through a prototype key`);
    const isNamed = keys.some((key) => names.has(squeezed(key)) || PROTECTED_WORDS.test(wordsOf(key).join(' ')));
    if (isNamed || pointers.some((pointer) => isWithin(path, pointer) || isWithin(pointer, path)))
      throw new Refused('protected-field', `it touches ${path}, which is protected`);
  }
}
