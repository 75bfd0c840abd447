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

/** Whether data rule out that the mean of values from `least` up is `limit` or less, with an error of at most `tail`. */
export type MeanTest = (histogram: Histogram, least: number, limit: number, tail: number) => boolean;

/**
 * If the true mean is at most m, a bettor who stakes a fixed fraction on each value beating m has expected wealth at
 * most 1, and so has an average of such bettors. Markov's inequality then rejects m when wealth reaches 1 / tail, at
 * every n. The stakes are fixed rather than learned, so reordering the rows cannot move the bound.
 */
function logWealth(histogram: Histogram, least: number, limit: number, stake: number): number {
  const room = limit - least;
  let log = 0;
  for (const [value, count] of histogram) log += count * Math.log1p(stake * ((value - least) / room - 1));
  return log;
}

const bettingTest: MeanTest = (histogram, least, limit, tail) => {
  const stakes = stakesFor(sizeOf(histogram));
  let wealth = 0;
  for (const stake of stakes) wealth += Math.exp(logWealth(histogram, least, limit, stake)) / stakes.length;
  return !(wealth < 1 / tail);
};

/** Stakes with their shares of the wealth. Most is on those that suit a sample of some hundreds. */
const MIXTURE = [
  [0.005, 0.01],
  [0.02, 0.02],
  [0.05, 0.03],
  [0.1, 0.07],
  [0.2, 0.14],
  [0.3, 0.25],
  [0.4, 0.24],
  [0.55, 0.13],
  [0.75, 0.06],
  [0.95, 0.05],
] as const;

/**
 * The same bets with stakes that do not depend on n. Wealth is then a martingale, and by Ville's inequality it reaches
 * 1 / tail at any look at a growing sample no more often than tail.
 */
export const mixtureTest: MeanTest = (histogram, least, limit, tail) =>
  MIXTURE.reduce((wealth, [stake, share]) => wealth + share * Math.exp(logWealth(histogram, least, limit, stake)), 0) >=
  1 / tail;

/** Inverts a test on the grid of basis points. Takes any level below 10000, as dividing an error rate among slices needs. */
export function meanInterval(
  method: Interval['method'],
  test: MeanTest,
  histogram: Histogram,
  levelBps: number,
  bounds: Bounds,
): Interval {
  const n = sizeOf(histogram);
  requireInteger('n', n, 1);
  requireWithin(
    histogram.map(([value]) => value),
    bounds,
  );
  const lowerLimitBps = (values: Histogram, least: number, mean: number) =>
    leastInteger(
      Math.floor(least * 10_000) + 1,
      Math.floor(mean * 10_000),
      (bps) => !test(values, least, bps / 10_000, tailOf(levelBps)),
    ) - 1;
  const mean = histogram.reduce((sum, [value, count]) => sum + value * count, 0) / n;
  const mirrored = histogram.map(([value, count]) => [-value, count] as const);
  const lowerBps = lowerLimitBps(histogram, bounds[0], mean);
  const upperBps = 0 - lowerLimitBps(mirrored, -bounds[1], -mean);
  return { ...toInterval({ method, n, levelBps }, [lowerBps / 10_000, upperBps / 10_000], mean), lowerBps, upperBps };
}

export const bettingInterval = (histogram: Histogram, levelBps: number, bounds: Bounds): Interval =>
  meanInterval('betting', bettingTest, histogram, levelBps, bounds);

/** An interval for the mean of bounded differences that keeps its level at every sample size. */
export function pairedMeanDifferenceBetting(input: {
  differences: readonly number[];
  levelBps: number;
  bounds?: Bounds;
}): Interval {
  requireLevel(input.levelBps);
  return bettingInterval(histogramOf(input.differences), input.levelBps, input.bounds ?? [-1, 1]);
}
