// Stands in for a coding agent. Like one, it is run twice in a clone, and reads its task on standard input.
import { readFileSync, writeFileSync } from 'node:fs';
import { text } from 'node:stream/consumers';

const TEST = `import assert from 'node:assert/strict';
import { priceOf } from '../prices.js';

assert.equal(priceOf(50, 'EXPIRED'), 50);
`;

const task = await text(process.stdin);
if (!task.includes('prices.js:5')) throw new Error('the evidence does not show the one bug that this script knows');

if (process.env.REMEDYD_FIX_PHASE === 'test') {
  writeFileSync('test/unknown-coupon.js', TEST);
  console.log('Added a test for a coupon that is not known.');
} else {
  const code = readFileSync('prices.js', 'utf8');
  writeFileSync('prices.js', code.replace('COUPONS.get(coupon)', 'COUPONS.get(coupon) ?? { percent: 0 }'));
  console.log('An unknown coupon now gives no discount.');
}
