import betaQuantile from '@stdlib/stats-base-dists-beta-quantile';
import { type Interval, requireInteger, requireLevel, tailOf, toInterval } from './interval.js';
import { zOf } from './normal.js';

export interface ProportionInput {
  events: number;
  n: number;
  levelBps: number;
}

/** Wilson (1927), without continuity correction. */
export function wilsonLimits(events: number, n: number, z: number): [number, number] {
  const p = events / n;
  const scale = 1 + (z * z) / n;
  const centre = (p + (z * z) / (2 * n)) / scale;
  const half = (z * Math.sqrt((p * (1 - p)) / n + (z * z) / (4 * n * n))) / scale;
  return [events === 0 ? 0 : Math.max(0, centre - half), events === n ? 1 : Math.min(1, centre + half)];
}

/** Clopper and Pearson (1934), as beta quantiles. */
function exactLimits(events: number, n: number, tail: number): [number, number] {
  return [
    events === 0 ? 0 : betaQuantile(tail, events, n - events + 1),
    events === n ? 1 : betaQuantile(1 - tail, events + 1, n - events),
  ];
}

/** Takes any level below 10000, as dividing an error rate among slices needs. */
export function proportionInterval(
  method: 'wilson' | 'clopper-pearson',
  { events, n, levelBps }: ProportionInput,
): Interval {
  requireInteger('n', n, 1);
  requireInteger('events', events, 0, n);
  const limits =
    method === 'wilson' ? wilsonLimits(events, n, zOf(levelBps)) : exactLimits(events, n, tailOf(levelBps));
  return toInterval({ method, n, levelBps }, limits, events / n);
}

export function wilsonScoreInterval(input: ProportionInput): Interval {
  requireLevel(input.levelBps);
  return proportionInterval('wilson', input);
}

export function clopperPearsonInterval(input: ProportionInput): Interval {
  requireLevel(input.levelBps);
  return proportionInterval('clopper-pearson', input);
}
