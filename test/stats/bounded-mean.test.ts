import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { boundedMeanInterval, clopperPearsonInterval } from '../../src/index.js';
import { mixtureTest } from '../../src/stats/betting.js';
import { binaryHistogram } from '../../src/stats/bounded-mean.js';

const repeated = (values, counts) => values.flatMap((value, at) => new Array(counts[at]).fill(value));

test.each(JSON.parse(readFileSync('fixtures/cases/gaffke.json', 'utf8')).cases)(
  "Gaffke's limits of $values, $counts times, match the Monte Carlo reference",
  ({ values, counts, bounds, levelBps, lower, upper }) => {
    const interval = boundedMeanInterval({ values: repeated(values, counts), bounds, levelBps });
    expect(Math.max(Math.abs(interval.lower - lower), Math.abs(interval.upper - upper))).toBeLessThan(0.001);
  },
);

test("on 0 and 1 they are Clopper-Pearson's, also for values that differ only in their last digits", () => {
  fc.assert(
    fc.property(
      fc.integer({ min: 1, max: 600 }),
      fc.nat(100),
      fc.integer({ min: 8000, max: 9998 }),
      (n, share, levelBps) => {
        const events = Math.round((n * share) / 100);
        const { lowerBps, upperBps } = clopperPearsonInterval({ events, n, levelBps });
        const values = repeated([0, 1], [n - events, events]);
        for (const given of [values, values.map((value, at) => Math.abs(value - at * 1e-13))]) {
          const found = boundedMeanInterval({ values: given, levelBps });
          expect(
            Math.max(Math.abs(found.lowerBps - lowerBps), Math.abs(found.upperBps - upperBps)),
          ).toBeLessThanOrEqual(Number(n < 4));
        }
      },
    ),
    { seed: 19, numRuns: 60 },
  );
});

test('the order of the rows moves neither bound', () => {
  fc.assert(
    fc.property(
      fc.array(fc.double({ min: 0, max: 1, noNaN: true }), { minLength: 1 }),
      fc.constantFrom('gaffke', 'mixture'),
      (values, method) => {
        expect(boundedMeanInterval({ values: values.toReversed(), levelBps: 9500, method })).toEqual(
          boundedMeanInterval({ values, levelBps: 9500, method }),
        );
      },
    ),
    { seed: 19, numRuns: 40 },
  );
});

/** The chance that some look passes 90%, with 50 more items at each up to 1,000, by enumeration. */
function chanceOfPassing(rate, tail) {
  let open = [1];
  let passed = 0;
  for (let n = 1; n <= 1000; n++) {
    open = [...open, 0].map((mass, k) => mass * (1 - rate) + (open[k - 1] ?? 0) * rate);
    for (let k = n; n % 50 === 0 && mixtureTest(binaryHistogram(k, n), 0, 0.9, tail); k--) {
      passed += open[k];
      open[k] = 0;
    }
  }
  return passed;
}

test('a growing sample has the power that is aimed for, within its share of the error rate', () => {
  expect(chanceOfPassing(0.94, 0.0125)).toBeGreaterThan(0.9);
  expect(chanceOfPassing(0.93, 0.0125)).toBeGreaterThan(0.55);
  expect(chanceOfPassing(0.9, 0.0125)).toBeLessThan(0.0125);
});
