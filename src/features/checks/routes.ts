import { commandRoute, HttpError, ok, quoted, viewRoute, type Answer, type Call, type Route } from '../../api/route.js';
import { didYouMean } from '../../contracts/suggest.js';
import { BUNDLE_NAMES } from '../../contracts/words.js';
import type { ChecksFeature } from './feature.js';
import { BUNDLE_CHECKS, type CheckName } from './views.js';

function named<Name extends string>(kind: 'bundle' | 'check', names: readonly Name[], text: string): Name {
  const name = names.find((each) => each === text);
  if (name) return name;
  const hint = didYouMean(text, names) || `; there are ${names.join(', ')}`;
  throw new HttpError(404, `unknown-${kind}`, `no ${kind} is named ${quoted(text)}${hint}`);
}

async function run({ service, params: [bundle = '', check] }: Call<ChecksFeature>): Promise<Answer> {
  const name = named('bundle', BUNDLE_NAMES, bundle);
  const only = check === undefined ? undefined : named<CheckName>('check', BUNDLE_CHECKS[name], check);
  return ok(await service.runBundle(name, only));
}

async function runAll({ service }: Call<ChecksFeature>): Promise<Answer> {
  return ok({ bundles: await Promise.all(BUNDLE_NAMES.map((name) => service.runBundle(name))) });
}

export const ROUTES: readonly Route<ChecksFeature>[] = [
  viewRoute('/checks', {
    summary: 'Every check bundle, with its last results.',
    response: 'BundleList',
    answer: ({ service }) => ok(service.bundles()),
  }),
  commandRoute('/checks/run', {
    summary: 'Run every bundle.',
    response: 'BundleList',
    answer: runAll,
  }),
  commandRoute('/checks/{bundle}/run', {
    summary: 'Run one bundle.',
    response: 'BundleView',
    answer: run,
  }),
  commandRoute('/checks/{bundle}/{check}/run', {
    summary: 'Run one check of a bundle.',
    response: 'BundleView',
    answer: run,
  }),
];
