import assert from 'node:assert/strict';
import { priceOf } from '../prices.js';

assert.equal(priceOf(50), 50);
assert.equal(priceOf(50, 'SPRING'), 45);
