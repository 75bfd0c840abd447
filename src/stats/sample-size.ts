import betainc from '@stdlib/math-base-special-betainc';
import { LIMITS } from '../core/limits.js';
import { mixtureTest } from './betting.js';
import type { MeanMethod } from './bounded-mean.js';
import { binaryHistogram, MEAN_TESTS, pairedHistogram } from './bounded-mean.js';
import { invalid, requireInteger, requireLevel, tailOf } from './interval.js';
import { zOf } from './normal.js';
import type { DiscordantCounts } from './paired.js';
import { tangoScore } from './paired.js';
import { leastByDoubling, leastInteger } from './search.js';

export interface SamplePlan {
  n: number;
  /** The chance of passing with `n` items. */
  powerBps: number;
}

const POWER = 0.8;
/** Power is a sawtooth in n. Below this size, the teeth before the first crossing found are searched as well. */
const EXHAUSTIVE_BELOW = 1_500;

/** P(X >= k) for X ~ Binomial(n, p). */
function atLeast(k: number, n: number, p: number): number {
  if (k <= 0) return 1;
  return k > n ? 0 : betainc(p, k, n - k + 1);
}

function leastSample(power: (n: number) => number, most: number, exhaustive = true): SamplePlan | undefined {
  const crossing = leastByDoubling(1, most, (n) => power(n) >= POWER);
  if (crossing === undefined) return undefined;
  let n = exhaustive && crossing < EXHAUSTIVE_BELOW ? Math.ceil(crossing * 0.7) : crossing;
  while (power(n) < POWER) n++;
  return { n, powerBps: Math.floor(power(n) * 10_000) };
}

/** The items that a Clopper-Pearson lower bound needs to reach a threshold. Undefined if no supported size is enough. */
export function singleSampleSize(input: {
  thresholdBps: number;
  expectedBps: number;
  levelBps: number;
  method?: MeanMethod | undefined;
}): SamplePlan | undefined {
  const { thresholdBps, expectedBps, levelBps } = input;
  requireLevel(levelBps);
  if (!(thresholdBps >= 0 && expectedBps <= 10_000))
    invalid('thresholdBps, expectedBps', 'from 0 to 10000', [thresholdBps, expectedBps]);
  if (!(expectedBps > thresholdBps)) return undefined;
  if (thresholdBps === 0) return { n: 1, powerBps: 10_000 };
  const threshold = Math.ceil(thresholdBps) / 10_000;
  return leastSample((n) => {
    // On outcomes of 0 and 1, Gaffke's bound is Clopper-Pearson's.
    const passes = (k: number) =>
      input.method === 'mixture'
        ? k > n * threshold && mixtureTest(binaryHistogram(k, n), 0, threshold, tailOf(levelBps))
        : atLeast(k, n, threshold) <= tailOf(levelBps);
    const needed = leastInteger(1, n, passes);
    return atLeast(needed, n, expectedBps / 10_000);
  }, LIMITS.items);
}

/** The pairs that Tango's test needs to show non-inferiority, by enumerating the discordant pairs. */
export function pairedSampleSize(input: {
  marginBps: number;
  discordantBps: number;
  levelBps: number;
  differenceBps?: number;
  /** In place of Tango's test. */
  method?: MeanMethod | undefined;
}): SamplePlan | undefined {
  const { marginBps, discordantBps, levelBps, differenceBps = 0 } = input;
  requireLevel(levelBps);
  requireInteger('marginBps', marginBps, -9_999, 9_999);
  if (!(Math.abs(differenceBps) <= discordantBps && discordantBps <= 10_000)) {
    invalid('discordantBps', 'at least the size of the expected difference and at most 10000', discordantBps);
  }
  if (differenceBps <= marginBps) return undefined;
  const z = zOf(levelBps);
  const margin = marginBps / 10_000;
  const test = input.method && MEAN_TESTS[input.method];
  const passes = (counts: DiscordantCounts) =>
    test
      ? counts.b - counts.c > margin * counts.n && test(pairedHistogram(counts), -1, margin, tailOf(levelBps))
      : tangoScore(counts, margin) > z;
  const discordant = discordantBps / 10_000;
  const gainShare = discordantBps === 0 ? 0.5 : (discordantBps + differenceBps) / (2 * discordantBps);
  return leastSample(
    (n) => {
      const reach = 6 * Math.sqrt(n * discordant * (1 - discordant)) + 4;
      const first = Math.max(0, Math.floor(n * discordant - reach));
      const last = Math.min(n, Math.ceil(n * discordant + reach));
      let power = 0;
      let remaining = atLeast(first, n, discordant);
      for (let d = first; d <= last; d++) {
        const beyond = atLeast(d + 1, n, discordant);
        const needed = leastInteger(0, d, (b) => passes({ b, c: d - b, n }));
        power += (remaining - beyond) * atLeast(needed, d, gainShare);
        remaining = beyond;
      }
      return power;
    },
    LIMITS.items / 10,
    !test,
  );
}
