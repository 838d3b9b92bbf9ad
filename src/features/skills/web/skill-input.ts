import type { JsonObject } from '../../../contracts/skill.js';
import { jsonIn } from '../../../text/json.js';
import type { Answers, Field } from '../../../web/parts/question.js';

/** As much of a JSON Schema as a form needs. The daemon checks the input against all of it. */
interface Schema {
  readonly type?: string | readonly string[];
  readonly description?: string;
  readonly default?: unknown;
  readonly enum?: readonly unknown[];
  readonly properties?: Readonly<Record<string, Schema>>;
  readonly required?: readonly string[];
}

/** Keeps an input that is named `target` apart from the form's own field. */
const PREFIX = 'input.';

const takesText = ({ type }: Schema): boolean => [type].flat().includes('string');
const choicesOf = (schema: Schema): readonly unknown[] | undefined =>
  schema.enum ?? (schema.type === 'boolean' ? [true, false] : undefined);
const shown = (value: unknown): string => (typeof value === 'string' ? value : JSON.stringify(value));

export function fieldsOf(input: JsonObject): Field[] {
  const { properties = {}, required = [] } = input as Schema;
  return Object.entries(properties).map(([key, schema]) => {
    const choices = choicesOf(schema)?.map((value) => [JSON.stringify(value), shown(value)] as const);
    const hints = [
      schema.description,
      (schema.type === 'object' || schema.type === 'array') && 'As JSON.',
      schema.default !== undefined && `Left empty, it is ${shown(schema.default)}.`,
    ];
    return {
      name: PREFIX + key,
      label: key,
      hint: hints.filter(Boolean).join(' '),
      required: required.includes(key) && schema.default === undefined,
      choices: choices && [['', ''], ...choices],
    };
  });
}

/** What is not JSON is sent as text, so that the daemon's refusal says what was expected. */
function valueOf(text: string, schema: Schema): unknown {
  return takesText(schema) && !choicesOf(schema) ? text : jsonIn(text, text);
}

export function inputOf(input: JsonObject, answers: Answers): Record<string, unknown> {
  return Object.fromEntries(
    Object.entries((input as Schema).properties ?? {}).flatMap(([key, schema]) => {
      const text = answers[PREFIX + key];
      return text === undefined ? [] : [[key, valueOf(text, schema)]];
    }),
  );
}
