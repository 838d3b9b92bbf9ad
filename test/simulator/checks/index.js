import { checkActions } from './actions.js';
import { Facts } from './facts.js';
import { checkLimits } from './limits.js';
import { checkPages } from './pages.js';
import { checkRecords } from './records.js';
import { checkRest } from './rest.js';
import { checkVerdicts } from './verdicts.js';

/** Sets every check on a world. None of them imports the product. */
export function watch(world) {
  const facts = new Facts(world);
  for (const check of [checkRecords, checkLimits, checkActions, checkVerdicts, checkPages]) check(world, facts);
  return { seen: facts.seen, atRest: () => checkRest(world, facts) };
}
