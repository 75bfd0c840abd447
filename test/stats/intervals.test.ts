import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { pairedMeanDifferenceBetting } from '../../src/stats/betting.js';
import { pairedMeanDifferenceBootstrap } from '../../src/stats/bootstrap.js';
import { pairedBinaryDifferenceInterval, pairedNonInferiority } from '../../src/stats/paired.js';
import { clopperPearsonInterval, wilsonScoreInterval } from '../../src/stats/proportion.js';
import { pairedSampleSize, singleSampleSize } from '../../src/stats/sample-size.js';

const vectors = (name) => JSON.parse(readFileSync(`fixtures/statistics/${name}.json`, 'utf8'));
const METHODS = {
  wilson: wilsonScoreInterval,
  'clopper-pearson': clopperPearsonInterval,
  'newcombe-10': (input) => pairedBinaryDifferenceInterval({ ...input, method: 'newcombe-10' }),
  tango: (input) => pairedBinaryDifferenceInterval({ ...input, method: 'tango' }),
};
const SEEDED = { seed: 20_260_101, numRuns: 40 };

/** P(X = k) for every k, for X ~ Binomial(n, p) with 0 < p < 1. */
function binomial(n, p) {
  const logs = [n * Math.log1p(-p)];
  for (let k = 1; k <= n; k++) logs.push(logs[k - 1] + Math.log(((n - k + 1) / k) * (p / (1 - p))));
  return logs.map(Math.exp);
}
const chanceOf = (n, p, happens) => binomial(n, p).reduce((sum, mass, k) => sum + mass * Number(happens(k)), 0);

describe('closed-form intervals', () => {
  test.each(Object.keys(METHODS))('%s gives the basis points of every reference vector', (method) => {
    const all = vectors(method);
    const wrong = all.filter((vector) => {
      const interval = METHODS[method](vector);
      return ['lower', 'upper'].some(
        (side) =>
          !(Math.abs(interval[`${side}Bps`] - vector[`${side}Bps`]) <= (vector.nearInteger?.includes(side) ? 1 : 0)) ||
          !(Math.abs(interval[side] - vector[side]) < 1e-7),
      );
    });
    expect(all.length).toBeGreaterThan(100);
    expect(wrong).toEqual([]);
  });

  test('published limits are reproduced to their last decimal', () => {
    for (const row of vectors('published')) {
      const { lower, upper } = METHODS[row.method](row);
      const [expectedLower, expectedUpper] = row.reproduced ? [row.lower, row.upper] : row.oracle;
      expect(lower).toBeCloseTo(expectedLower, row.decimals);
      expect(upper).toBeCloseTo(expectedUpper, row.decimals);
    }
  });

  test.each(['wilson', 'clopper-pearson'])('%s handles a million million trials', (method) => {
    expect(METHODS[method]({ events: 5e11, n: 1e12, levelBps: 9500 })).toMatchObject({
      lowerBps: 4999,
      upperBps: 5001,
    });
  });

  test.each([
    { n: 0, events: 0 },
    { events: 11 },
    { events: -1 },
    { events: 0.5 },
    { n: Number.NaN },
    { levelBps: 5000 },
    { levelBps: 9999 },
  ])('%o is refused', (fault) => {
    for (const method of ['wilson', 'clopper-pearson'])
      expect(() => METHODS[method]({ events: 5, n: 10, levelBps: 9500, ...fault })).toThrow(/must be/);
  });

  test.each([
    { b: 6, c: 5, n: 10 },
    { b: -1, c: 1, n: 10 },
    { b: 0, c: 0, n: 0 },
    { b: 1, c: 1, n: 10, both: 8 },
  ])('the paired counts %o are refused', (counts) => {
    expect(() => METHODS.tango({ counts, levelBps: 9500 })).toThrow(/must be/);
  });

  test.each([
    [{ lowerBps: -250, upperBps: 10 }, 'non-inferior'],
    [{ lowerBps: -251, upperBps: 10 }, 'not-non-inferior'],
    [{ lowerBps: 10, upperBps: -10 }, 'insufficient'],
    [{ lowerBps: Number.NaN, upperBps: 10 }, 'insufficient'],
    [null, 'insufficient'],
  ])('against a margin of -250, %o is %s', (interval, decision) => {
    expect(pairedNonInferiority({ interval, marginBps: -250 }).decision).toBe(decision);
    expect(() => pairedNonInferiority({ interval, marginBps: 1 })).toThrow(/marginBps/);
  });
});

describe('the bootstrap', () => {
  /** mulberry32 in BigInt arithmetic, with a plain remainder. */
  function referenceMeans(values, seed, resamples) {
    const [word, n] = [2n ** 32n, BigInt(values.length)];
    let state = BigInt(seed);
    const index = () => {
      state = (state + 0x6d2b79f5n) % word;
      let t = ((state ^ (state >> 15n)) * (state | 1n)) % word;
      t ^= (t + (t ^ (t >> 7n)) * (t | 61n)) % word;
      const draw = t ^ (t >> 14n);
      return draw < word - (word % n) ? Number(draw % n) : index();
    };
    const mean = () => values.reduce((sum) => sum + values[index()], 0) / values.length;
    return Array.from({ length: resamples }, mean).sort((a, b) => a - b);
  }

  test.each([
    [2, 0],
    [3, 2 ** 32 - 1],
    [49, 7],
    [64, 2 ** 31],
    [257, 12_345],
  ])('equals a reference loop for %i values and seed %i', (n, seed) => {
    const differences = Array.from({ length: n }, (_, at) => Math.sin(at + 1));
    const means = referenceMeans(differences, seed, 400);
    expect(pairedMeanDifferenceBootstrap({ differences, seed, resamples: 400, levelBps: 9500 })).toMatchObject({
      lower: means[9],
      upper: means[390],
    });
  });

  test.each([
    { resamples: 199 },
    { differences: [0.1] },
    { differences: [0, 1.1] },
    { differences: [0, Number.NaN] },
    { seed: -1 },
    { bounds: [0.5, 1] },
  ])('refuses %o', (fault) => {
    const input = { differences: [0, 0.1], seed: 1, resamples: 200, levelBps: 9500 };
    expect(pairedMeanDifferenceBootstrap(input).n).toBe(2);
    expect(() => pairedMeanDifferenceBootstrap({ ...input, ...fault })).toThrow(/must be/);
  });
});

describe('the betting interval', () => {
  const betting = (differences) => pairedMeanDifferenceBetting({ differences, levelBps: 9500 });

  test.each([1, 5, 20, 200])('misses the true mean at most 2.5% of the time on each side, at n = %i', (n) => {
    for (const [rare, usual, p] of [
      [-1, 0, 0.026],
      [-1, 0.05, 0.08],
      [-1, 1, 0.5],
      [1, -0.2, 0.01],
    ]) {
      const truth = (rare * p + usual * (1 - p)) * 10_000;
      const intervals = Array.from({ length: n + 1 }, (_, k) =>
        betting(Array.from({ length: n }, (_, at) => (at < k ? rare : usual))),
      );
      expect(chanceOf(n, p, (k) => intervals[k].lowerBps > truth)).toBeLessThanOrEqual(0.025);
      expect(chanceOf(n, p, (k) => intervals[k].upperBps < truth)).toBeLessThanOrEqual(0.025);
    }
  });

  test('holds the mean, stays within the bounds and ignores the order of the rows', () => {
    const values = fc.array(
      fc.integer({ min: -4, max: 4 }).map((quarters) => quarters / 4),
      { minLength: 1 },
    );
    fc.assert(
      fc.property(values, (differences) => {
        const { lowerBps, estimateBps, upperBps } = betting(differences);
        const ordered = [-10_000, lowerBps, estimateBps, upperBps, 10_000];
        expect(ordered.toSorted((a, b) => a - b)).toEqual(ordered);
        expect(betting(differences.toReversed())).toEqual(betting(differences));
      }),
      { ...SEEDED, examples: [[[-1]], [[1, 1]]] },
    );
  });
});

describe('sample sizes', () => {
  test.each([
    [9000, 9900],
    [9000, 9500],
    [8000, 9500],
    [5000, 7000],
  ])('for a threshold of %i and an expected %i, n is the least with 80% power', (thresholdBps, expectedBps) => {
    const power = (n) => {
      const underThreshold = binomial(n, thresholdBps / 10_000);
      let [needed, tail] = [n + 1, 0];
      while (tail + underThreshold[needed - 1] <= 0.025) tail += underThreshold[--needed];
      return chanceOf(n, expectedBps / 10_000, (k) => k >= needed);
    };
    let least = 1;
    while (power(least) < 0.8) least++;
    expect(singleSampleSize({ thresholdBps, expectedBps, levelBps: 9500 }).n).toBe(least);
  });

  test('a paired plan has the power that it states', () => {
    const { n, powerBps } = pairedSampleSize({ marginBps: -1000, discordantBps: 1000, levelBps: 9500 });
    const passes = (b, c) => METHODS.tango({ counts: { b, c, n }, levelBps: 9500 }).lowerBps >= -1000;
    const power = chanceOf(n, 0.1, (d) => (d > 35 ? 0 : chanceOf(d, 0.5, (b) => passes(b, d - b))));
    expect(power).toBeGreaterThanOrEqual(0.8);
    expect(powerBps / 10_000).toBeCloseTo(power, 3);
  });
});
