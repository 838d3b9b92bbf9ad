import { parse, type ParserPlugin } from '@babel/parser';
import type { CallExpression, Function as FunctionNode, Node, Program } from '@babel/types';

export type { FunctionNode, Node };

export interface SourceFile {
  readonly path: string;
  readonly text: string;
  readonly program: Program;
}

const parents = new WeakMap<Node, Node>();
const files = new WeakMap<Node, SourceFile>();

export const isTypeScript = (path: string): boolean => /\.[cm]?tsx?$/.test(path);

/** Throws the parser's SyntaxError. */
export function parseSource(path: string, text: string): SourceFile {
  const plugins: ParserPlugin[] = ['decorators-legacy'];
  if (isTypeScript(path)) plugins.push('typescript');
  if (!/\.[cm]?ts$/.test(path)) plugins.push('jsx');
  const { program } = parse(text, {
    sourceType: 'unambiguous',
    allowReturnOutsideFunction: true,
    allowAwaitOutsideFunction: true,
    plugins,
  });
  const file = { path, text, program };
  files.set(program, file);
  for (const node of within(program)) for (const child of childrenOf(node)) parents.set(child, node);
  return file;
}

function childrenOf(node: Node): Node[] {
  return Object.entries(node)
    .flatMap(([key, value]: [string, unknown]) => (key.endsWith('Comments') ? [] : value))
    .filter((value): value is Node => typeof value === 'object' && value !== null && 'type' in value);
}

/** `root` and all below it, outer nodes first. */
export function within(root: Node): Node[] {
  const nodes = [root];
  for (const node of nodes) for (const child of childrenOf(node)) nodes.push(child);
  return nodes;
}

export const parentOf = (node: Node): Node | undefined => parents.get(node);

/** `node` and all above it, inner nodes first. */
export function ancestry(node: Node): Node[] {
  const line = [];
  for (let at: Node | undefined = node; at; at = parents.get(at)) line.push(at);
  return line;
}

export function fileOf(node: Node): SourceFile {
  const file = files.get(ancestry(node).at(-1) ?? node);
  if (!file) throw new Error('a syntax node belongs to no file');
  return file;
}

export const startOf = (node: Node): number => node.start ?? 0;
export const endOf = (node: Node): number => node.end ?? 0;
export const lineOf = (node: Node): number => node.loc?.start.line ?? 1;
export const textOf = (node: Node): string => fileOf(node).text.slice(startOf(node), endOf(node));
export const placeOf = (node: Node): string => `${fileOf(node).path}:${lineOf(node)}`;
export const isCall = (node: Node | undefined): node is CallExpression => node?.type === 'CallExpression';

export function isFunction(node: Node | undefined): node is FunctionNode {
  return (
    node !== undefined &&
    /^(Function(Declaration|Expression)|ArrowFunctionExpression|\w+Method)$/.test(node.type) &&
    'body' in node
  );
}

/** The name of a property, a method or a member that is read. */
export function keyOf(node: Node): string | undefined {
  const key = 'key' in node ? node.key : 'property' in node ? node.property : undefined;
  if (key?.type === 'StringLiteral') return key.value;
  return key?.type === 'Identifier' && !('computed' in node && node.computed) ? key.name : undefined;
}

/** A call of the form `object.name(...)`. */
export function methodCall(node: Node): { object: Node; name: string; args: readonly Node[] } | undefined {
  if (!isCall(node) || node.callee.type !== 'MemberExpression') return undefined;
  return { object: node.callee.object, name: keyOf(node.callee) ?? '', args: node.arguments };
}

export function nameOf(node: Node): string | null {
  const parent = parentOf(node);
  if ('id' in node && node.id?.type === 'Identifier') return node.id.name;
  if (parent?.type === 'VariableDeclarator') return nameOf(parent);
  if (parent?.type === 'AssignmentExpression') return keyOf(parent.left) ?? null;
  return keyOf(node) ?? (parent && 'value' in parent ? keyOf(parent) : null) ?? null;
}
