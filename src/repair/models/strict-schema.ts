import { z } from 'zod';

/** Structured output refuses or ignores these. They are told to the model in words, and checked on its answer. */
const BOUNDS = [
  'minimum',
  'maximum',
  'exclusiveMinimum',
  'exclusiveMaximum',
  'multipleOf',
  'minLength',
  'maxLength',
  'pattern',
  'format',
  'minItems',
  'maxItems',
] as const;

/** The JSON Schema of an answer, in the subset that both protocols take. Its root must be an object. */
export function strictSchema(schema: z.ZodType): Record<string, unknown> {
  const json = z.toJSONSchema(schema, {
    io: 'input',
    cycles: 'throw',
    override({ jsonSchema: node }) {
      const bounds = BOUNDS.filter((key) => key in node).map((key) => `${key} ${String(node[key])}`);
      if (bounds.length > 0) node.description = `${node.description ?? ''} (${bounds.join(', ')})`.trim();
      if (node.oneOf) node.anyOf = node.oneOf;
      for (const key of [...BOUNDS, 'oneOf', 'default']) Reflect.deleteProperty(node, key);
      if (node.type !== 'object') return;
      node.additionalProperties = false;
      node.required = Object.keys(node.properties ?? {});
    },
  });
  delete json.$schema;
  // A copy, since zod hangs functions on what it returns, and this crosses to another process.
  return JSON.parse(JSON.stringify(json)) as Record<string, unknown>;
}
