import { EACH, pointerOf, PRIMITIVES, segmentsOf } from '../../payload/operations.js';
import { namesIn, type Schema } from '../../payload/schema.js';
import { Refused } from '../../text/errors.js';
import type { Candidate } from './candidate.js';
import { fieldsIn, isWithin } from './dataset.js';
import type { Dataset } from './views.js';

const SAMPLE_ID = /\bs-[\da-f]{6,}\b/g;
const INCIDENT = /(?:\bincidents?\s*(?:#|no\.?\s*)?|#)(\d+)/gi;
const ADDRESS = /\b[a-z][a-z\d+.-]*:\/\/\S+|\bwww\.\S+/gi;
const POINTER = /(?<![\p{L}\d*])(?:\/[\p{L}\d_$@~*:.-]+)+/gu;
/** What stands in backticks, and what is spelled as only a program would spell it. */
const NAME = /(?<=`)[\w$.-]+(?=`)|\b[a-z]{2,}(?:[A-Z][A-Za-z\d]*)+\b|\b[A-Za-z\d]+(?:_[A-Za-z\d]+)+\b/g;
const VOCABULARY = [
  'copy',
  'coerce',
  'true',
  'false',
  'null',
  'object',
  'array',
  'required',
  'additionalProperties',
  ...PRIMITIVES,
];

export interface IncidentSamples {
  readonly incident: string;
  readonly datasetId: string;
  readonly dataset: Dataset;
}

/** Refuses a candidate that rests on anything but this incident's samples and schema. Gives every field that they show. */
export function checkProvenance(
  { operations, explanation, evidence = [] }: Candidate,
  { incident, datasetId, dataset }: IncidentSamples,
): Set<string> {
  const samples = [...dataset.failing, ...dataset.passing];
  const ids = new Set([datasetId, ...samples.map(({ id }) => id)]);
  const foreign = [
    ...[...evidence, ...(explanation.match(SAMPLE_ID) ?? [])].filter((id) => !ids.has(id)),
    ...[...explanation.matchAll(INCIDENT)].filter(([, id]) => id !== incident).map(([words]) => words),
    ...(explanation.match(ADDRESS) ?? []),
  ];
  if (foreign[0] !== undefined)
    throw new Refused('foreign-evidence', `it cites ${foreign[0]}, which is no evidence of this incident`);

  const fields = fieldsIn(samples);
  const declared = namesIn(dataset.schema as Schema);
  const unknown = (field: string, where: string): Refused =>
    new Refused('unknown-field', `${where} ${field}, which the evidence does not show`);
  // A field that no sample has may be written if the schema names it. The replay shows whether it is in the right place.
  const isWanted = (path: string): boolean =>
    segmentsOf(path).every((key, at, all) => declared.has(key) || fields.has(pointerOf(all.slice(0, at + 1))));
  for (const operation of operations) {
    const read = operation.op === 'copy' ? operation.from : operation.path;
    if (!fields.has(read)) throw unknown(read, 'it reads');
    if (operation.op !== 'copy') continue;
    if (!isWanted(operation.to)) throw unknown(operation.to, 'it writes');
    for (const field of [...fields]) if (isWithin(field, read)) fields.add(operation.to + field.slice(read.length));
  }

  const [, routePath = ''] = dataset.route.split(' ');
  const keys = [...declared, ...[...fields, routePath].flatMap(segmentsOf), dataset.target];
  const names = new Set([...VOCABULARY, ...ids, EACH, ...keys, ...keys.flatMap((key) => key.match(NAME) ?? [])]);
  // A key may hold a space or a bracket, where a pointer in a sentence is taken to end.
  const prose = [...fields]
    .filter((field) => /[^\w/*]/.test(field))
    .sort((a, b) => b.length - a.length)
    .reduce((text, field) => text.replaceAll(field, ' '), explanation);
  for (const written of prose.match(POINTER) ?? []) {
    const path = written.replace(/[.:-]+$/, '');
    if (path !== routePath && !isWanted(path.replace(/\/\d+(?=\/|$)/g, `/${EACH}`)))
      throw unknown(path, 'its explanation names');
  }
  for (const name of prose.match(NAME) ?? []) {
    if (!names.has(name) && !name.split('.').every((part) => names.has(part) || /^\d+$/.test(part)))
      throw unknown(name, 'its explanation names');
  }
  return fields;
}
