import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import * as generator from 'ts-json-schema-generator';
import ts from 'typescript';
import { z } from 'zod';

const SRC = fileURLToPath(new URL('../../src', import.meta.url));
const CONFIG = { ...generator.DEFAULT_CONFIG, additionalProperties: true, sortProps: false };

export function fromZod(schema) {
  const json = z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' });
  delete json.$schema;
  return json;
}

const isInferred = (node) => ts.isTypeReferenceNode(node) && /^z\.(infer|output|input)$/.test(node.typeName.getText());

/** The generator cannot see through `z.infer<typeof schema>`, so zod describes those, from the built module. */
async function zodParser(program) {
  const modules = new Map();
  for (const { fileName, text } of program.getSourceFiles()) {
    if (!fileName.startsWith(SRC) || !/z\.(infer|output|input)</.test(text)) continue;
    modules.set(fileName, await import(pathToFileURL(fileName.replace(/^(.*)\/src\/(.*)\.ts$/, '$1/dist/$2.js'))));
  }
  const described = (json) => new generator.AnnotatedType(new generator.AnyType(), json, false);
  return {
    supportsNode: isInferred,
    createType(node) {
      const { fileName } = node.getSourceFile();
      const name = node.typeArguments[0].exprName.getText();
      const schema = modules.get(fileName)?.[name];
      if (!schema) throw new Error(`an answer is made of ${name}, so ${fileName} must export it`);
      const json = fromZod(schema);
      if (!json.properties) return described(json);
      const properties = Object.entries(json.properties).map(
        ([key, value]) => new generator.ObjectProperty(key, described(value), json.required?.includes(key) ?? false),
      );
      return new generator.ObjectType(`zod-${name}`, [], properties, true);
    },
  };
}

/** It also loses its way in a nested `(typeof WORDS)[Key][number]`, which the compiler has already worked out. */
function wordsParser(checker) {
  const members = (node) => {
    const type = checker.getTypeFromTypeNode(node);
    return type.isUnion() ? type.types : [type];
  };
  return {
    supportsNode: (node) => ts.isIndexedAccessTypeNode(node) && members(node).every((type) => type.isStringLiteral()),
    createType: (node) =>
      new generator.UnionType(
        members(node)
          .map(({ value }) => value)
          .sort()
          .map((word) => new generator.LiteralType(word)),
      ),
  };
}

/** The generator's errors carry a syntax tree, which would fill the screen. */
function briefly(generate) {
  try {
    return generate();
  } catch (error) {
    const { file, start = 0 } = error.diagnostic ?? {};
    if (!file) throw error;
    delete error.diagnostic;
    error.message = `${file.fileName}:${file.getLineAndCharacterOfPosition(start).line + 1}: ${error.message}`;
    throw error;
  }
}

/** JSON Schemas, by name, for these types of the `*views.ts` files and for all that they refer to. */
export async function viewSchemas(names) {
  const files = readdirSync(SRC, { recursive: true })
    .filter((name) => name.endsWith('views.ts'))
    .map((name) => join(SRC, name));
  const program = ts.createProgram(files, {
    strict: true,
    types: [],
    lib: ['lib.es2023.d.ts'],
    module: ts.ModuleKind.NodeNext,
  });
  const zod = await zodParser(program);
  const parser = generator.createParser(program, CONFIG, (chain) =>
    chain.addNodeParser(zod).addNodeParser(wordsParser(program.getTypeChecker())),
  );
  const declared = files.flatMap((file) => [...program.getSourceFile(file).statements]);
  const nodes = names.map((name) => {
    const found = declared.filter((node) => node.name?.text === name);
    if (found.length !== 1) throw new Error(`a route answers with ${name}, which ${found.length} views files declare`);
    return found[0];
  });
  const schemas = new generator.SchemaGenerator(program, parser, generator.createFormatter(CONFIG), CONFIG);
  const { definitions } = briefly(() => schemas.createSchemaFromNodes(nodes));
  const sorted = Object.fromEntries(Object.entries(definitions).sort(([a], [b]) => (a < b ? -1 : 1)));
  return JSON.parse(JSON.stringify(sorted).replaceAll('"#/definitions/', '"#/components/schemas/'));
}
