import type { Program } from '@babel/types';
import type { Sources } from './sources.js';
import {
  ancestry,
  fileOf,
  isCall,
  isFunction,
  keyOf,
  methodCall,
  textOf,
  within,
  type FunctionNode,
  type Node,
} from './syntax.js';

/** Ends a chain of definitions that is circular. */
const MAX_DEPTH = 40;
const TRANSPARENT = /^TS(As|Satisfies|NonNull)Expression$/;

/** Follows names, imports and members to the place where a value is written down. Nothing is executed. */
export class Resolver {
  private depth = 0;
  /** A name that is defined outside the repository stands for one value throughout its file. */
  private readonly foreign = new Map<string, Node>();

  constructor(private readonly sources: Sources) {}

  /** The definition of `node`, or the last node on the way that could not be followed. A module is its Program. */
  value(node: Node): Node {
    if (this.depth >= MAX_DEPTH) return node;
    this.depth++;
    const next = this.step(node);
    const value = next && next !== node ? this.value(next) : node;
    this.depth--;
    return value;
  }

  /** As `value`, and on through a call of one of the repository's own functions to what it returns. */
  result(node: Node): Node {
    let value = this.value(node);
    for (let calls = 0; calls < 4 && isCall(value); calls++) {
      const callee = this.callable(value.callee);
      const body = callee?.body;
      const returned =
        body?.type === 'BlockStatement' ? body.body.find((each) => each.type === 'ReturnStatement')?.argument : body;
      if (!returned) break;
      value = this.value(returned);
    }
    return value;
  }

  callable(node: Node): FunctionNode | undefined {
    const value = this.value(node);
    return isFunction(value) ? value : undefined;
  }

  string(node: Node | undefined): string | undefined {
    const value = node && this.value(node);
    if (value?.type === 'StringLiteral') return value.value;
    const parts =
      value?.type === 'TemplateLiteral'
        ? value.quasis.flatMap((quasi, index) => [quasi.value.raw, ...value.expressions.slice(index, index + 1)])
        : value?.type === 'BinaryExpression' && value.operator === '+'
          ? [value.left, value.right]
          : undefined;
    if (!parts || this.depth >= MAX_DEPTH / 4) return undefined;
    this.depth++;
    const texts = parts.map((part) => (typeof part === 'string' ? part : this.string(part)));
    this.depth--;
    return texts.includes(undefined) ? undefined : texts.join('');
  }

  member(object: Node | undefined, name: string | undefined): Node | undefined {
    if (!object || name === undefined) return undefined;
    let owner = this.result(object);
    if (owner.type === 'NewExpression') owner = this.value(owner.callee);
    if (owner.type === 'Program') return this.exported(owner, name);
    const ofClass = owner.type === 'ClassDeclaration' || owner.type === 'ClassExpression' ? owner.body.body : [];
    const members: Node[] = owner.type === 'ObjectExpression' ? owner.properties : ofClass;
    const found = members.findLast((each) => keyOf(each) === name);
    return found?.type === 'ObjectProperty' || found?.type === 'ClassProperty' ? (found.value ?? found) : found;
  }

  private step(node: Node): Node | undefined {
    if (TRANSPARENT.test(node.type) && 'expression' in node && typeof node.expression === 'object')
      return node.expression;
    if (node.type === 'AwaitExpression') return node.argument;
    if (node.type === 'AssignmentExpression') return node.right;
    if (node.type === 'Identifier') return this.binding(node, node.name);
    if (node.type === 'ThisExpression') return ancestry(node).find((each) => /^Class(Decl|Expr)/.test(each.type));
    if (node.type === 'MemberExpression') return this.member(node.object, keyOf(node));
    if (!isCall(node)) return undefined;
    const call = methodCall(node);
    if (call?.name === 'bind') return call.object;
    const [specifier] = node.arguments;
    const loads =
      node.callee.type === 'Import' || (node.callee.type === 'Identifier' && node.callee.name === 'require');
    const program = loads && specifier?.type === 'StringLiteral' ? this.module(node, specifier.value) : undefined;
    return program && (assigned(program, /^module\.exports$/) ?? program);
  }

  private binding(use: Node, name: string): Node | undefined {
    for (const scope of ancestry(use)) {
      const found = isFunction(scope)
        ? scope.params.find((param) => param.type === 'Identifier' && param.name === name)
        : scope.type === 'Program' || scope.type === 'BlockStatement'
          ? this.declared(scope.body, name)
          : undefined;
      if (found) return found;
    }
    const key = `${name} ${fileOf(use).path}`;
    if (!this.foreign.has(key)) this.foreign.set(key, use);
    return this.foreign.get(key);
  }

  private declared(statements: readonly Node[], name: string): Node | undefined {
    for (const statement of statements) {
      const node = 'declaration' in statement ? (statement.declaration ?? statement) : statement;
      if ((node.type === 'FunctionDeclaration' || node.type === 'ClassDeclaration') && node.id?.name === name)
        return node;
      for (const { id, init } of node.type === 'VariableDeclaration' ? node.declarations : []) {
        if (id.type === 'Identifier' && id.name === name) return init ?? id;
        for (const part of id.type === 'ObjectPattern' ? id.properties : [])
          if (part.type === 'ObjectProperty' && part.value.type === 'Identifier' && part.value.name === name)
            return this.member(init ?? undefined, keyOf(part)) ?? part;
      }
      if (node.type !== 'ImportDeclaration') continue;
      const specifier = node.specifiers.find((each) => each.local.name === name);
      const program = specifier && this.module(node, node.source.value);
      if (!program) continue;
      if (specifier.type === 'ImportNamespaceSpecifier') return program;
      if (specifier.type === 'ImportSpecifier') return this.exported(program, textOf(specifier.imported));
      return this.exported(program, 'default') ?? program;
    }
    return undefined;
  }

  private exported(program: Program, name: string, seen = new Set<Node>()): Node | undefined {
    if (seen.has(program)) return undefined;
    seen.add(program);
    for (const node of program.body) {
      if (node.type === 'ExportDefaultDeclaration' && name === 'default') return node.declaration;
      if (node.type !== 'ExportNamedDeclaration' && node.type !== 'ExportAllDeclaration') continue;
      const source = node.source ? this.module(node, node.source.value) : undefined;
      let found: Node | undefined;
      if (node.type === 'ExportAllDeclaration') found = source && this.exported(source, name, seen);
      else {
        const specifier = node.specifiers.find((each) => textOf(each.exported) === name);
        if (specifier?.type !== 'ExportSpecifier') found = specifier ? source : this.declared([node], name);
        else found = source ? this.exported(source, specifier.local.name, seen) : specifier.local;
      }
      if (found) return found;
    }
    const whole = assigned(program, /^module\.exports$/);
    if (name === 'default' && whole) return whole;
    const own = assigned(program, RegExp(`^(module\\.)?exports\\.${name.replace(/\W/g, '\\$&')}$`));
    return own ?? (whole?.type === 'ObjectExpression' ? this.member(whole, name) : undefined);
  }

  private module(from: Node, specifier: string): Program | undefined {
    return this.sources.imported(fileOf(from).path, specifier)?.program;
  }
}

function assigned(program: Program, target: RegExp): Node | undefined {
  return program.body
    .filter((statement) => statement.type === 'ExpressionStatement' || statement.type === 'VariableDeclaration')
    .flatMap(within)
    .filter((node) => node.type === 'AssignmentExpression')
    .findLast((node) => target.test(textOf(node.left)))?.right;
}
