import { proxyTargetName, UNMATCHED_ALERTS } from '../contracts/detector-settings.js';
import { patternFor } from '../contracts/patterns.js';
import type { Target } from '../contracts/settings.js';
import { didYouMean } from '../contracts/suggest.js';
import type { Loaded } from './loaded.js';
import type { Problem } from './problems.js';

const LOOPBACKS = ['127.0.0.1', 'localhost', '::1'];
const WILDCARDS = ['0.0.0.0', '::'];

interface Address {
  readonly host: string;
  readonly port: number;
}

interface Taken extends Address {
  readonly holder: string;
}

/** `damaged` is true if some target was left out for an earlier problem, so that a name may be right after all. */
export function* checkDetectors(loaded: Loaded, damaged: boolean): Generator<Problem> {
  const { config, settings } = loaded;
  if (Object.hasOwn(config.targets, UNMATCHED_ALERTS)) {
    yield { path: ['targets', UNMATCHED_ALERTS], message: 'this name is reserved for alerts that match no rule' };
  }
  const taken: Taken[] = [{ ...settings.listen, holder: 'the API' }];
  for (const target of [...settings.targets.values(), ...settings.patterns.values()])
    yield* checkTarget(target, loaded, taken);
  yield* checkAlertRules(loaded, damaged);
}

function* checkAlertRules({ settings, quote }: Loaded, damaged: boolean): Generator<Problem> {
  for (const [at, { target }] of settings.alerts.entries()) {
    const path = ['alerts', at, 'target'];
    const literal = target.replace(/\{[^{}]+\}/g, '');
    if (/[{}]/.test(literal)) {
      yield { path, message: `${quote(path, target)} has a brace that encloses no label; write it as in worker-{id}` };
    } else if (
      literal === target &&
      !damaged &&
      !settings.targets.has(target) &&
      !patternFor(settings.patterns, target)
    ) {
      yield { path, message: `${quote(path, target)} is not a target${didYouMean(target, settings.targets.keys())}` };
    }
  }
}

function* checkTarget(target: Target, { config }: Loaded, taken: Taken[]): Generator<Problem> {
  const { name, proxy, job, probe } = target;
  const at = (...keys: string[]): string[] => ['targets', name, ...keys];
  if (target.pattern) {
    for (const key of ['accessLog', 'proxy', 'job'] as const) {
      if (config.targets[name]?.[key])
        yield { path: at(key), message: 'cannot be set on a pattern, whose instances would all share it' };
    }
    return;
  }
  if (job && target.process) {
    yield {
      path: at('job'),
      message: 'cannot be combined with process, which a failed run would restart; give the job a target of its own',
    };
  }
  for (const key of ['cwd', 'env', 'timeout'] as const) {
    if (job?.argv === null && config.targets[name]?.job?.[key] !== undefined)
      yield { path: at('job', key), message: 'needs job.command; a job that checks in from elsewhere has only grace' };
  }
  if (probe?.slowMs != null && probe.slowMs >= probe.timeoutMs) {
    yield { path: at('probe', 'slow'), message: 'must be shorter than probe.timeout' };
  }
  if (!proxy) return;
  if (Object.hasOwn(config.targets, proxyTargetName(name))) {
    yield {
      path: at('proxy'),
      message: `the proxy runs as the target "${proxyTargetName(name)}", which is declared too`,
    };
  }
  const { listen } = proxy;
  const { hostname, port } = new URL(proxy.upstream);
  const upstream = { host: hostname.replace(/^\[|\]$/g, ''), port: Number(port || 80) };
  // Listening on every address of this machine takes nothing from an upstream on another.
  const local = LOOPBACKS.includes(upstream.host) || upstream.host === listen.host;
  const holder =
    local && collide(listen, upstream) ? 'its own upstream' : taken.find((other) => collide(listen, other))?.holder;
  if (holder) yield { path: at('proxy', 'listen'), message: `port ${listen.port} is also that of ${holder}` };
  taken.push({ ...listen, holder: `the proxy of "${name}"` });
}

function collide(a: Address, b: Address): boolean {
  const hosts = [a.host, b.host];
  const aliases = hosts.includes('localhost') && hosts.every((host) => LOOPBACKS.includes(host));
  return a.port === b.port && (a.host === b.host || aliases || hosts.some((host) => WILDCARDS.includes(host)));
}
