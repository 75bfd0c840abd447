import { own } from '../core/json.js';
import type { Histogram } from './betting.js';
import { histogramOf, meanInterval, mixtureTest } from './betting.js';
import type { Bounds } from './bootstrap.js';
import { gaffkeTest } from './gaffke.js';
import type { Interval } from './interval.js';
import { invalid, requireLevel } from './interval.js';
import type { DiscordantCounts } from './paired.js';

/** The methods for a bounded mean that need no more than a histogram. */
export const MEAN_TESTS = { gaffke: gaffkeTest, mixture: mixtureTest };

export type MeanMethod = keyof typeof MEAN_TESTS;

/** An interval for the mean of values within `bounds`. `gaffke` is for one look, and `mixture` for every look at a growing sample. */
export function boundedMeanInterval(input: {
  values: readonly number[];
  levelBps: number;
  bounds?: Bounds;
  method?: MeanMethod;
}): Interval {
  const { values, levelBps, bounds = [0, 1], method = 'gaffke' } = input;
  requireLevel(levelBps);
  const test = own(MEAN_TESTS, method) ?? invalid('method', 'gaffke or mixture', method);
  return meanInterval(method, test, histogramOf(values), levelBps, bounds);
}

/** Paired outcomes as differences of 1, 0 and -1. */
export const pairedHistogram = ({ b, c, n }: DiscordantCounts): Histogram =>
  withoutEmpty([
    [-1, c],
    [0, n - b - c],
    [1, b],
  ]);

export const binaryHistogram = (events: number, n: number): Histogram =>
  withoutEmpty([
    [0, n - events],
    [1, events],
  ]);

const withoutEmpty = (histogram: Histogram): Histogram => histogram.filter(([, count]) => count > 0);
