import { LIMITS } from '../core/limits.js';
import { type Interval, invalid, requireInteger, requireLevel, toInterval } from './interval.js';

export type Bounds = readonly [number, number];

export interface BootstrapInput {
  differences: readonly number[];
  levelBps: number;
  seed: number;
  resamples: number;
  bounds?: Bounds;
}

export function requireWithin(values: Iterable<number>, [least, most]: Bounds): void {
  if (!(-1 <= least && least < most && most <= 1))
    invalid('bounds', 'an increasing pair within [-1, 1]', [least, most]);
  for (const value of values) {
    if (!(Number.isFinite(value) && value >= least && value <= most))
      invalid('differences', `within [${least}, ${most}]`, value);
  }
}

/** One mulberry32 stream; draws past the last whole multiple of n are discarded so that no index is favoured. */
function resampledMeans(values: Float64Array, seed: number, resamples: number): Float64Array {
  const n = values.length;
  const limit = n * Math.floor(2 ** 32 / n);
  const reciprocal = 1 / n;
  const means = new Float64Array(resamples);
  let state = seed | 0;
  for (let resample = 0; resample < resamples; resample++) {
    let sum = 0;
    for (let drawn = 0; drawn < n; ) {
      state = (state + 0x6d2b79f5) | 0;
      let mixed = Math.imul(state ^ (state >>> 15), state | 1);
      mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
      const draw = (mixed ^ (mixed >>> 14)) >>> 0;
      if (draw >= limit) continue;
      // draw % n without a division. The half keeps the product clear of a whole number, where rounding could cross it.
      sum += values[(draw - Math.imul(((draw + 0.5) * reciprocal) | 0, n)) | 0] ?? 0;
      drawn++;
    }
    means[resample] = sum / n;
  }
  return means;
}

/** The seeded percentile bootstrap of a mean difference. Its coverage is poor on small samples; see `bettingInterval`. */
export function pairedMeanDifferenceBootstrap(input: BootstrapInput): Interval {
  const { differences, levelBps, seed, resamples, bounds = [-1, 1] } = input;
  const n = differences.length;
  requireLevel(levelBps);
  requireInteger('seed', seed, 0, 2 ** 32 - 1);
  requireInteger('differences.length', n, 2);
  requireInteger('resamples', resamples, 1, Math.min(1_000_000, Math.floor(LIMITS.bootstrapDraws / n)));
  requireWithin(differences, bounds);
  const inTail = Math.floor((resamples * (10_000 - levelBps)) / 20_000);
  if (inTail < 5) invalid('resamples', 'enough to put 5 in each tail', resamples);
  const means = resampledMeans(Float64Array.from(differences), seed, resamples).sort();
  const mean = differences.reduce((sum, value) => sum + value, 0) / n;
  const limits = [
    Math.min(mean, means[inTail - 1] ?? mean),
    Math.max(mean, means[resamples - inTail] ?? mean),
  ] as const;
  return toInterval({ method: 'bootstrap', n, levelBps }, limits, mean);
}
