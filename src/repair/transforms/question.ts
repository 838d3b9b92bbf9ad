import { z } from 'zod';
import type { Question } from '../models/ask.js';
import { candidateSchema, type Candidate } from './candidate.js';
import type { DatasetView } from './views.js';

const INSTRUCTIONS = `The request bodies of a route no longer fit its JSON Schema. Propose the fewest operations that make every failing sample fit and change no passing sample.
"copy" sets "to" where "from" is present and "to" is absent, and keeps the source. "coerce" converts the value at "path" where that loses nothing. There are no others.
Paths are JSON Pointers, in which the segment * stands for every element of an array. The two paths of a copy are the same up to their last *.
The values in the samples are made up; their keys and types are real. In the explanation, name only fields that the samples or the schema show. As evidence, give the ids of the samples that you rest on.`;

/** A few samples and the schema, each as a line of JSON. */
export interface Excerpt {
  readonly schema: string;
  readonly failing: readonly string[];
  readonly passing: readonly string[];
}

export function questionFor(dataset: DatasetView, excerpt: Excerpt, firstTry: string): Question<Candidate> {
  const sections = {
    'How the failing samples fail': dataset.faults.map(({ path, problem }) => `${path} ${problem}`),
    'Why the built-in proposer did not succeed': [firstTry],
    [`The schema of ${dataset.route}`]: excerpt.schema.match(/.{1,1500}/gs) ?? [],
    'Failing samples': excerpt.failing,
    'Passing samples': excerpt.passing,
  };
  return {
    instructions: INSTRUCTIONS,
    data: Object.entries(sections).map(([title, lines]) => ({ title, lines })),
    schema: candidateSchema.extend({ evidence: z.array(z.string().max(80)).max(20) }),
  };
}
