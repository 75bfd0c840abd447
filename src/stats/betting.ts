import { type Bounds, requireWithin } from './bootstrap.js';
import { type Interval, requireInteger, requireLevel, tailOf, toInterval } from './interval.js';
import { leastInteger } from './search.js';

/** `[value, how often it occurs]` pairs. */
export type Histogram = readonly (readonly [number, number])[];

export function histogramOf(values: Iterable<number>): [number, number][] {
  const counts = new Map<number, number>();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  return [...counts].sort(([a], [b]) => a - b);
}

export const sizeOf = (histogram: Histogram): number => histogram.reduce((sum, [, count]) => sum + count, 0);

/** Fractions of wealth to stake: halving down to about the best stake for the largest possible variance. */
function stakesFor(n: number): number[] {
  const stakes = [0.95];
  for (let stake = 0.5; stake * Math.sqrt(n) >= 2; stake /= 2) stakes.push(stake);
  return stakes;
}

/**
 * If the true mean is at most m, a bettor who stakes a fixed fraction on each value beating m has expected wealth at
 * most 1, and so has an average of such bettors. Markov's inequality then rejects m when wealth reaches 1 / tail, at
 * every n. The stakes are fixed rather than learned, so reordering the rows cannot move the bound.
 */
function lowerLimitBps(histogram: Histogram, least: number, mean: number, tail: number): number {
  const stakes = stakesFor(sizeOf(histogram));
  const survives = (bps: number) => {
    const room = bps / 10_000 - least;
    let wealth = 0;
    for (const stake of stakes) {
      let log = 0;
      for (const [value, count] of histogram) log += count * Math.log1p(stake * ((value - least) / room - 1));
      wealth += Math.exp(log) / stakes.length;
    }
    return wealth < 1 / tail;
  };
  return leastInteger(Math.floor(least * 10_000) + 1, Math.floor(mean * 10_000), survives) - 1;
}

/** Takes any level below 10000, as dividing an error rate among slices needs. */
export function bettingInterval(histogram: Histogram, levelBps: number, bounds: Bounds): Interval {
  const n = sizeOf(histogram);
  requireInteger('n', n, 1);
  requireWithin(
    histogram.map(([value]) => value),
    bounds,
  );
  const mean = histogram.reduce((sum, [value, count]) => sum + value * count, 0) / n;
  const mirrored = histogram.map(([value, count]) => [-value, count] as const);
  const lowerBps = lowerLimitBps(histogram, bounds[0], mean, tailOf(levelBps));
  const upperBps = 0 - lowerLimitBps(mirrored, -bounds[1], -mean, tailOf(levelBps));
  return {
    ...toInterval({ method: 'betting', n, levelBps }, [lowerBps / 10_000, upperBps / 10_000], mean),
    lowerBps,
    upperBps,
  };
}

/** An interval for the mean of bounded differences that keeps its level at every sample size. */
export function pairedMeanDifferenceBetting(input: {
  differences: readonly number[];
  levelBps: number;
  bounds?: Bounds;
}): Interval {
  requireLevel(input.levelBps);
  return bettingInterval(histogramOf(input.differences), input.levelBps, input.bounds ?? [-1, 1]);
}
