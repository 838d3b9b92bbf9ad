import type { BlockStatement } from '@babel/types';
import { RepositoryRefusal } from '../../delivery/refusal.js';
import type { Resolver } from './resolver.js';
import type { Registration } from './routes.js';
import { fileOf, isCall, isFunction, keyOf, placeOf, textOf, within, type FunctionNode, type Node } from './syntax.js';

/** Where the call of the transform goes. `body` is an expression for the parsed body at that place. */
export type Site =
  | { readonly kind: 'statement'; readonly node: FunctionNode | BlockStatement; readonly body: string }
  | { readonly kind: 'wrap'; readonly node: Node }
  | { readonly kind: 'middleware'; readonly node: Node; readonly koa: boolean }
  | { readonly kind: 'hook'; readonly node: Node };

export interface Handler {
  readonly node: Node;
  readonly site: Site;
  /** The expressions by which the handler gets at the body. */
  readonly reads: readonly Node[];
}

const VALIDATES = /valid|schema|celebrate|\bjoi\b|zod|ajv|yup|sanitiz|^(check|body|oneOf)\(/i;
const ABOUT_THE_CALLER = /auth|token|jwt|session|api_?key|csrf/i;
const READS_BODY = /\b(req|request)\??\.(body|json)\b(?!\s*=[^=])|\bbody\b[^{}]*\}\s*(=\s*(ctx\.)?req|,\s*_?res)/;
const REJECTS = /\b4\d\d\b|\bthrow\b|\bnext\([^)]|valid|parse/i;
const PARSES = /^(\w+\.)?(json|urlencoded)\(|body_?parser|koa_?body|jsonParser/i;

/** The place for the transform in a framework's handler, or before it if something else would see the body first. */
export function frameworkHandler(
  handler: FunctionNode,
  route: { registration: Registration; upstream: readonly Node[]; shared: boolean } | null,
  resolver: Resolver,
): Handler {
  const { style, site, reads } = bodyOf(handler);
  const found = (place: Site | null): Handler => {
    if (place) return { node: handler, site: place, reads };
    throw new RepositoryRefusal(
      'body-not-found',
      `cannot tell where the handler at ${placeOf(handler)} takes the parsed body`,
    );
  };
  if (!route) return found(site);

  const { middleware, options, written } = route.registration;
  const tooLate = (node: Node, why: string): RepositoryRefusal =>
    new RepositoryRefusal(
      'validation-first',
      `${textOf(node).split('\n')[0] ?? ''} at ${placeOf(node)} sees the body first, and ${why}`,
    );
  const general = route.upstream.find((each) => inspects(each, resolver, true));
  if (general) throw tooLate(general, 'it is not part of this route alone');

  if (options) {
    const early = resolver.member(options, 'preValidation');
    if (early && inspects(early, resolver)) throw tooLate(early, 'no hook runs before it with a parsed body');
    const late = resolver.member(options, 'preHandler');
    const schema = resolver.member(options, 'schema');
    const open = (node: Node): boolean =>
      node.type !== 'ObjectExpression' || node.properties.some((each) => !keyOf(each));
    const checked = schema && (resolver.member(schema, 'body') ?? open(resolver.value(schema)));
    if (checked || open(resolver.value(options)) || (late && inspects(late, resolver)) || route.shared) {
      if (early) throw tooLate(schema ?? options, 'the route has a preValidation hook already');
      if (open(resolver.value(options))) throw tooLate(options, 'options that are spread may hold a hook already');
      return found({ kind: 'hook', node: options });
    }
  }

  const wrapper = resolver.value(written);
  const wrapped = isCall(wrapper) && VALIDATES.test(textOf(wrapper.callee)) ? written : undefined;
  const first = middleware.find((each) => inspects(each, resolver)) ?? wrapped;
  // Only a chain of middleware has room for one more, and Hono parses the body anew for each reader.
  const fastify = options !== undefined || /\bfastify\b/i.test(fileOf(written).text);
  const chained = style !== 'hono' && !fastify && (middleware.length > 0 || style === 'koa' || isExpress(handler));
  if (first) {
    if (!chained) throw tooLate(first, 'a change made before it would not reach it');
    if (
      middleware
        .slice(wrapped === first ? middleware.length : middleware.indexOf(first))
        .some((each) => PARSES.test(textOf(each)))
    )
      throw tooLate(first, 'the body is not parsed before it');
  } else if (route.shared && !chained)
    throw new RepositoryRefusal('handler-shared', `the handler at ${placeOf(handler)} also serves other routes`);
  const before = first ?? (chained && (route.shared || !site) ? written : undefined);
  return found(before ? { kind: 'middleware', node: before, koa: style === 'koa' } : site);
}

const isExpress = ({ params }: FunctionNode): boolean => params[1] !== undefined && /^_?res/.test(textOf(params[1]));

/** Whether middleware looks at the body. Of shared middleware, only one that can also turn a request away counts. */
function inspects(node: Node, resolver: Resolver, mustReject = false): boolean {
  const value = resolver.result(node);
  if (value.type === 'SpreadElement') return inspects(value.argument, resolver, mustReject);
  const name = isFunction(node) ? '' : textOf(node);
  const text = textOf(value);
  if (PARSES.test(name) || /\breq(uest)?\.body\s*=\s*(await|JSON\.parse)/.test(text)) return false;
  if (READS_BODY.test(text) && (!mustReject || REJECTS.test(text))) return true;
  const label = isFunction(value) ? name : `${text.replace(/^\[\s*/, '')} ${name}`;
  return VALIDATES.test(label) && !ABOUT_THE_CALLER.test(name.replace(/\(.*/s, ''));
}

function bodyOf(handler: FunctionNode): { style: 'koa' | 'hono' | 'request'; site: Site | null; reads: Node[] } {
  const param = handler.params.find((each) => !(each.type === 'Identifier' && each.name === 'this'));
  const nodes = within(handler.body);
  const spelt = (text: string): Node[] =>
    nodes.filter(
      (node) => /Member|Identifier|Call/.test(node.type) && textOf(node).replace(/<.*>|[\s?!]/gs, '') === text,
    );
  const statement = (body: string): Site => ({ kind: 'statement', node: handler, body });

  if (param?.type === 'ObjectPattern') {
    const part = param.properties.find((each) => keyOf(each) === 'body' || keyOf(each) === 'request');
    const koa = part !== undefined && keyOf(part) === 'request';
    const local = part?.type === 'ObjectProperty' && part.value.type === 'Identifier' ? part.value.name : null;
    const body = local !== null && koa ? `${local}.body` : local;
    return { style: koa ? 'koa' : 'request', site: body ? statement(body) : null, reads: body ? spelt(body) : [param] };
  }
  if (param?.type !== 'Identifier') return { style: 'request', site: null, reads: [] };

  const { name } = param;
  if (name === 'c' || spelt(`${name}.req.json`).length + spelt(`${name}.req.valid`).length > 0) {
    const reads = nodes.filter(
      (node) => node.type === 'AwaitExpression' && spelt(`${name}.req.json()`).includes(node.argument),
    );
    const only = spelt(`${name}.req.json`).length === 1 ? reads[0] : undefined;
    return { style: 'hono', site: only ? { kind: 'wrap', node: only } : null, reads };
  }
  const koa = name === 'ctx' || spelt(`${name}.request`).length > 0;
  const holder = koa ? `${name}.request` : name;
  const unpacked = nodes.filter(
    (node) =>
      node.type === 'VariableDeclarator' &&
      node.init &&
      textOf(node.init) === holder &&
      /\bbody\b/.test(textOf(node.id)),
  );
  const reads = [...spelt(`${holder}.body`), ...unpacked];
  const parsesItself = nodes.some(
    (node) => isCall(node) && /^JSON\.parse\(\w+(\.request)?\.body|^\w+\.on\(.data/.test(textOf(node)),
  );
  const handsOn = nodes.some((node) => isCall(node) && node.arguments.some((each) => textOf(each) === name));
  const told = reads.length > 0 || handsOn;
  if (parsesItself)
    throw new RepositoryRefusal('body-not-found', `the handler at ${placeOf(handler)} parses the body itself`);
  return { style: koa ? 'koa' : 'request', site: told ? statement(`${holder}.body`) : null, reads };
}
