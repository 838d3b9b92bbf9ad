import { checkActions } from './actions.js';
import { Facts } from './facts.js';
import { checkLimits } from './limits.js';
import { checkLiveness } from './liveness.js';
import { checkPages } from './pages.js';
import { checkRecords } from './records.js';
import { checkRest } from './rest.js';
import { checkRestraint } from './restraint.js';
import { Sight } from './sight.js';
import { checkVerdicts } from './verdicts.js';

/** Sets every check on a world. None of them imports the product. */
export function watch(world) {
  const facts = new Facts(world);
  facts.sight = new Sight(world, facts);
  for (const check of [
    checkRecords,
    checkLimits,
    checkActions,
    checkVerdicts,
    checkRestraint,
    checkPages,
    checkLiveness,
  ])
    check(world, facts);
  return { seen: facts.seen, atRest: () => checkRest(world, facts) };
}
