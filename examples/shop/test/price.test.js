import assert from 'node:assert/strict';
import { test } from 'node:test';
import { discount, shipping } from '../src/price.js';

test('takes a share off', () => {
  assert.equal(discount(1000, 10), 900);
});

test('rounds to the nearest cent', () => {
  assert.equal(discount(995, 15), 846);
});

test('ships large orders for free', () => {
  assert.equal(shipping(4999), 499);
  assert.equal(shipping(5000), 0);
});
