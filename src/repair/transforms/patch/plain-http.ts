import { runInNewContext } from 'node:vm';
import { orElse } from '../../../text/errors.js';
import { RepositoryRefusal } from '../../delivery/refusal.js';
import { distance } from './paths.js';
import type { Resolver } from './resolver.js';
import type { Handler } from './site.js';
import type { Sources } from './sources.js';
import {
  ancestry,
  endOf,
  isCall,
  isFunction,
  nameOf,
  parentOf,
  placeOf,
  startOf,
  textOf,
  within,
  type Node,
  type SourceFile,
} from './syntax.js';
import type { PatchRequest } from './types.js';

type Route = PatchRequest['route'];
/** The code that runs for one route: a block, a function, or the statements of a `case` or after a guard. */
type Branch = readonly Node[];

const METHOD = /['"`](GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS)\b/g;
const PATTERN_TIMEOUT_MS = 1000;

/** The branches that a server on plain node:http takes for a route: by `if`, by `switch` or from a table. */
export function plainBranches(files: readonly SourceFile[], route: Route, resolver: Resolver): Branch[] {
  const nodes = files.flatMap((file) => within(file.program));
  return nodes.map((node) => branchAt(node, route, resolver) ?? []).filter((branch) => branch.length > 0);
}

function branchAt(node: Node, route: Route, resolver: Resolver): Branch | undefined {
  const names = (test: Node): boolean => namesPath(resolver.value(test), route);
  if ((node.type === 'ObjectProperty' || node.type === 'ObjectMethod') && node.key.type === 'StringLiteral') {
    if (!names(node.key)) return undefined;
    const value = node.type === 'ObjectMethod' ? node : node.value;
    const target = resolver.callable(resolver.member(value, route.method) ?? value);
    return target && forMethod([target], node.key, route);
  }
  if (node.type === 'SwitchCase' && node.test && names(node.test)) return forMethod(node.consequent, node.test, route);
  if (node.type !== 'IfStatement') return undefined;
  for (const test of within(node.test)) {
    if (test.type === 'BinaryExpression' && /^[!=]==?$/.test(test.operator) && (names(test.left) || names(test.right)))
      return forMethod(test.operator.startsWith('=') ? [node.consequent] : after(node), node.test, route);
    const value = resolver.value(test);
    if (isCall(value) && /\.(test|exec|match)$/.test(textOf(value.callee)) && within(value).some(names))
      return forMethod(/^!|=== null/.test(textOf(node.test)) ? after(node) : [node.consequent], node.test, route);
  }
  return undefined;
}

function namesPath(node: Node, { method, path }: Route): boolean {
  if (node.type === 'StringLiteral') {
    const declared = node.value.startsWith(`${method} `) ? node.value.slice(method.length + 1) : node.value;
    return declared.startsWith('/') && distance(declared, path) !== null;
  }
  if (node.type !== 'RegExpLiteral' || !node.pattern.startsWith('^\\/')) return false;
  const given = { pattern: node.pattern, flags: node.flags, path: path.replace(/\/[:{][^/]*/g, '/1') };
  const test = (): unknown =>
    runInNewContext('RegExp(pattern, flags).test(path)', given, { timeout: PATTERN_TIMEOUT_MS });
  return orElse(test, false) === true;
}

function after(guard: Node): Branch {
  const block = parentOf(guard);
  return block?.type === 'BlockStatement' ? block.body.slice(block.body.findIndex((each) => each === guard) + 1) : [];
}

/** Drops a branch that is for another method, and narrows one that tells methods apart inside. */
function forMethod(branch: Branch, test: Node, { method }: Route): Branch | undefined {
  const methodsIn = (node: Node): string[] => [...textOf(node).matchAll(METHOD)].map((match) => match[1] ?? '');
  const around = ancestry(test).flatMap((node) => {
    const parent = parentOf(node);
    if (parent?.type === 'IfStatement' && parent.consequent === node) return [parent.test];
    return node.type === 'SwitchCase' && node.test ? [node.test] : [];
  });
  const named = [test, ...around].map(methodsIn).find((methods) => methods.length > 0);
  if (named) return named.includes(method) ? branch : undefined;
  for (const node of branch.flatMap(within)) {
    if (node.type === 'SwitchCase' && node.test && methodsIn(node.test).includes(method)) return node.consequent;
    if (node.type === 'IfStatement' && methodsIn(node.test).includes(method))
      return textOf(node.test).includes('!=') ? after(node) : [node.consequent];
  }
  return branch;
}

/** Finds the parsed body in a branch, in the one function that it hands the request to, or in a variable above it. */
export function plainHandler(branch: Branch, resolver: Resolver, sources: Sources, calls = 0): Handler | undefined {
  const [node] = branch;
  if (!node) return undefined;
  const nodes = branch.flatMap(within);
  const parsed = nodes.filter((each) => parsesBody(each, resolver));
  const [only] = parsed;
  if (only)
    return parsed.length === 1 ? { node, site: { kind: 'wrap', node: only }, reads: usesOf(only, nodes) } : undefined;

  const outside = (each: Node): boolean => startOf(each) < startOf(node);
  const uses = nodes.filter((each) => {
    const value = each.type === 'Identifier' ? resolver.value(each) : undefined;
    if (!value || isFunction(value) || value.type === 'ObjectExpression' || value.type === 'Program') return false;
    const given = isFunction(node) && parentOf(value) === node && /^(body|payload)\b/.test(textOf(value));
    if (given || value.type === 'Identifier') return given || (outside(value) && assignedBody(value, resolver));
    const awaited = parentOf(value);
    return outside(value) && [...within(value), awaited ?? value].some((part) => parsesBody(part, resolver));
  });
  const [use] = uses;
  if (use?.type === 'Identifier') {
    if (branch.length === 1 && (node.type === 'BlockStatement' || isFunction(node)))
      return { node, site: { kind: 'statement', node, body: use.name }, reads: uses };
    return uses.length === 1 ? { node, site: { kind: 'wrap', node: use }, reads: uses } : undefined;
  }

  const handedTo = nodes
    .filter(isCall)
    .filter((call) => call.arguments.some((each) => /^req(uest)?$/.test(textOf(each))))
    .flatMap((call) => resolver.callable(call.callee) ?? []);
  for (const callee of calls < 2 ? handedTo : []) {
    const handler = plainHandler([callee], resolver, sources, calls + 1);
    if (!handler) continue;
    const callers = sources
      .matching(RegExp((nameOf(callee) ?? '').replace(/\W/g, '\\$&')))
      .flatMap((file) => within(file.program))
      .filter((each) => isCall(each) && resolver.callable(each.callee) === callee);
    if (callers.length === 1) return handler;
    throw new RepositoryRefusal(
      'handler-shared',
      `the function at ${placeOf(callee)} also reads the body for other routes`,
    );
  }
  return undefined;
}

/** `JSON.parse` of what was received, or an awaited reader of the request that gives JSON. */
function parsesBody(node: Node, resolver: Resolver): boolean {
  if (isCall(node) && textOf(node.callee) === 'JSON.parse') {
    const argument = node.arguments.map(textOf).join();
    return /body|raw|chunks|data|text|req|buf|payload/i.test(argument) && !/readFile|headers/.test(argument);
  }
  if (node.type !== 'AwaitExpression' || !isCall(node.argument)) return false;
  const { callee, arguments: args } = node.argument;
  if (!args.some((each) => /^req(uest)?$/.test(textOf(each))) || args.some((each) => /^res/.test(textOf(each))))
    return false;
  const reader = resolver.callable(callee);
  return reader ? /JSON\.parse|\bjson\(/.test(textOf(reader)) : /json$/i.test(textOf(callee));
}

/** As in `let body; try { body = JSON.parse(raw) } ...`. */
function assignedBody(variable: Node, resolver: Resolver): boolean {
  const scope = ancestry(variable).find(isFunction);
  return (scope ? within(scope) : []).some(
    (node) =>
      node.type === 'AssignmentExpression' &&
      resolver.value(node.left) === variable &&
      parsesBody(node.right, resolver),
  );
}

/** The expression, and the later uses of the variable that takes it. */
function usesOf(parsed: Node, nodes: readonly Node[]): Node[] {
  const holder = parentOf(parsed);
  const name = holder?.type === 'VariableDeclarator' ? nameOf(holder) : null;
  return [
    parsed,
    ...nodes.filter((each) => each.type === 'Identifier' && each.name === name && startOf(each) > endOf(parsed)),
  ];
}
