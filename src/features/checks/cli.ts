import type { Command } from 'commander';
import { print, table } from '../../cli/output.js';
import type { CommonOptions } from '../../cli/registry.js';
import { call } from '../../cli/remote.js';
import { BUNDLE_NAMES } from '../../contracts/words.js';
import { formatDuration } from '../../text/duration.js';
import { BUNDLE_CHECKS, type BundleList, type BundleView, type CheckView } from './views.js';

function checkRows({ name, last }: CheckView): string[][] {
  if (!last) return [[name, 'not run', '', '']];
  const ago = `${formatDuration(Math.max(1, Math.round((Date.now() - Date.parse(last.at)) / 1000)) * 1000)} ago`;
  const troubles = last.findings.filter(({ status }) => status === 'failed' || status === 'warning');
  const listed = troubles.length > 1 ? troubles : [];
  return [
    [name, last.status === 'failed' ? 'FAILED' : last.status, ago, last.summary],
    ...listed.map(({ subject, status, detail }) => ['', '', '', `- ${subject} (${status}): ${detail}`]),
  ];
}

function render(bundles: readonly BundleView[]): string[] {
  return bundles
    .flatMap(({ name, title, schedule, nextAt, checks }) => [
      '',
      `${title} (${name}): ${schedule === null ? 'on request' : `${schedule}, next at ${nextAt ?? 'no time'}`}`,
      ...table(checks.flatMap(checkRows), '  '),
    ])
    .slice(1);
}

export async function show(options: CommonOptions): Promise<void> {
  const list = await call<BundleList>(options, 'GET', '/checks');
  print(options, list, () => render(list.bundles));
}

/** A check's name is enough to find its bundle. */
function pathTo(first: string | undefined, second: string | undefined): string[] {
  if (first === undefined) return [];
  if (second !== undefined) return [first, second];
  const bundle = BUNDLE_NAMES.find((name) => BUNDLE_CHECKS[name].some((check) => check === first));
  return bundle ? [bundle, first] : [first];
}

export async function run(
  first: string | undefined,
  second: string | undefined,
  _own: unknown,
  command: Command,
): Promise<void> {
  const options = command.optsWithGlobals<CommonOptions>();
  const path = pathTo(first, second);
  const answer = await call<BundleList | BundleView>(
    options,
    'POST',
    ['/checks', ...path.map(encodeURIComponent), 'run'].join('/'),
  );
  const bundles = ('bundles' in answer ? answer.bundles : [answer]).map((bundle) => ({
    ...bundle,
    checks: bundle.checks.filter(({ name }) => name === (path[1] ?? name)),
  }));
  print(options, answer, () => render(bundles));
  if (bundles.some(({ checks }) => checks.some(({ last }) => last?.status === 'failed'))) process.exitCode = 1;
}
