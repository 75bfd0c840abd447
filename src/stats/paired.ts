import { type Interval, invalid, requireInteger, requireLevel, toInterval } from './interval.js';
import { zOf } from './normal.js';
import { wilsonLimits } from './proportion.js';

export interface PairedCounts {
  both: number;
  candidateOnly: number;
  baselineOnly: number;
  neither: number;
}

/** `b` passed for the candidate only, `c` for the baseline only. */
export interface DiscordantCounts {
  b: number;
  c: number;
  n: number;
}

export type PairedMethod = 'newcombe-10' | 'tango';

export const pairsIn = (cells: PairedCounts): number =>
  cells.both + cells.candidateOnly + cells.baselineOnly + cells.neither;

/** Newcombe (1998), Stat Med 17:2635, method 10. */
function newcombeLimits(cells: PairedCounts, z: number): [number, number] {
  const { both: e, candidateOnly: f, baselineOnly: g, neither: h } = cells;
  const n = pairsIn(cells);
  const margins = (e + f) * (g + h) * (e + g) * (f + h);
  const cross = e * h - f * g;
  const phi = margins === 0 ? 0 : (cross > 0 ? Math.max(cross - n / 2, 0) : cross) / Math.sqrt(margins);
  const candidate = (e + f) / n;
  const baseline = (e + g) / n;
  const [candidateLow, candidateHigh] = wilsonLimits(e + f, n, z);
  const [baselineLow, baselineHigh] = wilsonLimits(e + g, n, z);
  const combine = (x: number, y: number) => Math.sqrt(Math.max(0, x * x - 2 * phi * x * y + y * y));
  return [
    (f - g) / n - combine(candidate - candidateLow, baselineHigh - baseline),
    (f - g) / n + combine(candidateHigh - candidate, baseline - baselineLow),
  ];
}

/** Tango (1998), Stat Med 17:891: the score statistic for a true difference of `delta`. */
export function tangoScore({ b, c, n }: DiscordantCounts, delta: number): number {
  const linear = -b - c + (2 * n - b + c) * delta;
  const constant = -c * delta * (1 - delta);
  const baselineOnly = (Math.sqrt(Math.max(0, linear * linear - 8 * n * constant)) - linear) / (4 * n);
  return (b - c - n * delta) / Math.sqrt(Math.max(0, n * (2 * baselineOnly + delta * (1 - delta))));
}

function tangoLower(counts: DiscordantCounts, z: number): number {
  let outer = -1;
  let inner = (counts.b - counts.c) / counts.n;
  for (let step = 0; step < 64; step++) {
    const middle = (outer + inner) / 2;
    if (tangoScore(counts, middle) > z) outer = middle;
    else inner = middle;
  }
  return outer;
}

/** Takes any level below 10000, as dividing an error rate among slices needs. */
export function pairedInterval(method: PairedMethod, cells: PairedCounts, levelBps: number): Interval {
  for (const name of ['both', 'candidateOnly', 'baselineOnly', 'neither'] as const)
    requireInteger(name, cells[name], 0);
  const b = cells.candidateOnly;
  const c = cells.baselineOnly;
  const n = pairsIn(cells);
  const z = zOf(levelBps);
  requireInteger('n', n, 1);
  const limits: [number, number] =
    method === 'tango' ? [tangoLower({ b, c, n }, z), -tangoLower({ b: c, c: b, n }, z)] : newcombeLimits(cells, z);
  return toInterval({ method, n, levelBps }, limits, (b - c) / n);
}

/** The interval for the candidate's rate minus the baseline's, on the same items. */
export function pairedBinaryDifferenceInterval(input: {
  counts: PairedCounts | DiscordantCounts;
  levelBps: number;
  method?: PairedMethod;
}): Interval {
  const { counts, levelBps, method = 'newcombe-10' } = input;
  requireLevel(levelBps);
  if (method !== 'newcombe-10' && method !== 'tango') invalid('method', 'newcombe-10 or tango', method);
  const keys = Object.keys(counts).sort().join();
  if ('both' in counts && keys === 'baselineOnly,both,candidateOnly,neither')
    return pairedInterval(method, counts, levelBps);
  if (!('b' in counts) || keys !== 'b,c,n' || method !== 'tango') {
    return invalid('counts', 'the four paired cells, or {b, c, n} with tango', `{${keys}}`);
  }
  requireInteger('n', counts.n, counts.b + counts.c);
  const cells = { both: counts.n - counts.b - counts.c, candidateOnly: counts.b, baselineOnly: counts.c, neither: 0 };
  return pairedInterval(method, cells, levelBps);
}

export interface NonInferiority {
  decision: 'non-inferior' | 'not-non-inferior' | 'insufficient';
  marginBps: number;
}

/** Reads a two-sided interval one-sidedly: a 95% interval gives a 2.5% test. */
export function pairedNonInferiority(input: {
  interval: Partial<Interval> | null | undefined;
  marginBps: number;
}): NonInferiority {
  const { marginBps } = input;
  requireInteger('marginBps', marginBps, -10_000, 0);
  const { lowerBps = Number.NaN, upperBps = Number.NaN, estimateBps = lowerBps, n = 1 } = input.interval ?? {};
  const ordered = -10_000 <= lowerBps && lowerBps <= estimateBps && estimateBps <= upperBps && upperBps <= 10_000;
  if (!ordered || n < 1 || ![lowerBps, upperBps, estimateBps, n].every(Number.isInteger))
    return { decision: 'insufficient', marginBps };
  return { decision: lowerBps >= marginBps ? 'non-inferior' : 'not-non-inferior', marginBps };
}
