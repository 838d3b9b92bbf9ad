import { runInNewContext } from 'node:vm';
import { messageOf } from '../../../text/errors.js';
import { RepositoryRefusal } from '../../delivery/refusal.js';
import { endOf, isCall, parentOf, parseSource, startOf, textOf, within, type Node } from './syntax.js';

const REPLAY_TIMEOUT_MS = 10_000;

/**
 * Parses the patched file afresh, and runs the function `name` and its one call, as they stand there, on each sample.
 * Only text goes in and comes out, so the code holds no object of this process and has no way to reach anything.
 */
export function replayPatched(
  path: string,
  text: string,
  name: string,
  samples: readonly unknown[],
  timeoutMs = REPLAY_TIMEOUT_MS,
): unknown[] {
  try {
    const { program } = parseSource(path, text);
    const adapter = program.body.find((node) => node.type === 'FunctionDeclaration' && node.id?.name === name);
    const calls = within(program)
      .filter(isCall)
      .filter((call) => textOf(call.callee) === name);
    const [call] = calls;
    if (!adapter || !call || calls.length > 1) throw new Error(`${name} is not declared and called once`);

    const script = `'use strict';
      const structuredClone = (value) => JSON.parse(JSON.stringify(value));
      ${withoutTypes(adapter)}
      JSON.stringify(JSON.parse(samples).map((${name}Sample) => { ${harness(call, call.arguments[0], name)} }));`;
    const context = Object.assign(Object.create(null) as object, { samples: JSON.stringify(samples) });
    const output: unknown = runInNewContext(script, context, {
      timeout: timeoutMs,
      microtaskMode: 'afterEvaluate',
      contextCodeGeneration: { strings: false, wasm: false },
    });
    return JSON.parse(String(output)) as unknown[];
  } catch (error) {
    throw new RepositoryRefusal('replay-failed', `the patched ${path} does not run: ${messageOf(error)}`);
  }
}

/** A call that is a statement gets a stand-in for the request, which is read back. Any other stands for its result. */
function harness(call: Node, argument: Node | undefined, name: string): string {
  const body = argument ? textOf(argument) : '';
  if (parentOf(call)?.type !== 'ExpressionStatement' || !/^[\p{ID_Continue}$.]+$/u.test(body))
    return `return ${name}(${name}Sample);`;
  const [variable = '', ...keys] = body.split('.');
  const standIn = keys.reduceRight((inner, key) => `{ ${key}: ${inner} }`, `${name}Sample`);
  return `const ${variable} = ${standIn}; ${textOf(call)}; return ${body};`;
}

function withoutTypes(node: Node): string {
  return within(node)
    .filter((each) => each.type === 'TSTypeAnnotation')
    .sort((a, b) => startOf(b) - startOf(a))
    .reduce(
      (text, type) => text.slice(0, startOf(type) - startOf(node)) + text.slice(endOf(type) - startOf(node)),
      textOf(node),
    );
}
