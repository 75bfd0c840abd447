import { attempt, GatewrightError } from '../core/errors.js';
import { LIMITS } from '../core/limits.js';
import type { BoundGate } from '../packs/gate-numbers.js';
import type { GateOf, StatisticalGate } from '../packs/pack.js';
import type { Histogram } from '../stats/betting.js';
import { bettingInterval, meanInterval, sizeOf } from '../stats/betting.js';
import type { Bounds } from '../stats/bootstrap.js';
import { pairedMeanDifferenceBootstrap } from '../stats/bootstrap.js';
import { binaryHistogram, MEAN_TESTS, pairedHistogram } from '../stats/bounded-mean.js';
import { gaffkeTest } from '../stats/gaffke.js';
import type { Interval } from '../stats/interval.js';
import { pairedInterval, pairsIn } from '../stats/paired.js';
import { proportionInterval } from '../stats/proportion.js';
import { histogramIn, isCount, type Measurement } from './metrics.js';
import type { Reason } from './vocabulary.js';

/** An interval, or the reason why the measurement has none. */
export type Estimate = Interval | Reason;

/** Estimates already made, since floors and replays ask for the same ones again. */
export type Estimates = Map<Measurement, Map<string, Estimate>>;

export function eventsProblem({ n, events }: Measurement): Reason | undefined {
  if (!isCount(events)) return 'events-unknown';
  return events > (n ?? 0) ? 'events-exceed-n' : undefined;
}

function orReason(reason: Reason, compute: () => Interval): Estimate {
  const interval = attempt(compute);
  return interval instanceof GatewrightError ? reason : interval;
}

function meanEstimate({ statistic }: GateOf<'bootstrap-bound'>, measurement: Measurement, levelBps: number): Estimate {
  const histogram = histogramIn(measurement);
  if (!histogram) return 'differences-unknown';
  const n = sizeOf(histogram);
  if (n !== measurement.n) return 'observation-mismatch';
  const { method, seed = 0, resamples = 0, bounds = [-1, 1] } = statistic;
  if (method === 'betting') return orReason('statistic-invalid', () => bettingInterval(histogram, levelBps, bounds));
  if (method === 'gaffke')
    return orReason('statistic-invalid', () => meanInterval(method, gaffkeTest, histogram, levelBps, bounds));
  // Resampling equal values gives an interval of no width, however few they are.
  if (histogram.length < 2 || n > LIMITS.items) return 'statistic-invalid';
  const differences =
    measurement.differences ?? histogram.flatMap(([value, count]) => new Array<number>(count).fill(value));
  return orReason('statistic-invalid', () =>
    pairedMeanDifferenceBootstrap({ differences, levelBps, seed, resamples, bounds }),
  );
}

/** Any measurement of a gate's kind as bounded values. */
export function valuesOf(
  gate: StatisticalGate,
  measurement: Measurement,
): { histogram: Histogram; bounds: Bounds } | undefined {
  const { n, events, paired, rates } = measurement;
  if (gate.kind === 'bootstrap-bound') {
    const histogram = histogramIn(measurement);
    return histogram && { histogram, bounds: gate.statistic.bounds ?? [-1, 1] };
  }
  if (gate.kind === 'interval-bound') {
    const histogram = rates ?? (eventsProblem(measurement) ? undefined : binaryHistogram(events ?? 0, n ?? 0));
    return histogram && { histogram, bounds: [0, 1] };
  }
  const histogram =
    rates ??
    (paired ? pairedHistogram({ b: paired.candidateOnly, c: paired.baselineOnly, n: pairsIn(paired) }) : undefined);
  return histogram && { histogram, bounds: [-1, 1] };
}

/** With `anytime`, the interval holds at every look at a growing sample. */
export function estimate(gate: StatisticalGate, measurement: Measurement, levelBps: number, anytime = false): Estimate {
  const { n, events, paired, rates } = measurement;
  const isFractional = rates != null && (events ?? paired) == null;
  const values = anytime || isFractional ? valuesOf(gate, measurement) : undefined;
  if (values) {
    const method = anytime ? 'mixture' : 'gaffke';
    if (sizeOf(values.histogram) !== n) return 'observation-mismatch';
    return orReason('statistic-invalid', () =>
      meanInterval(method, MEAN_TESTS[method], values.histogram, levelBps, values.bounds),
    );
  }
  switch (gate.kind) {
    case 'interval-bound':
      return (
        eventsProblem(measurement) ??
        orReason('statistic-invalid', () =>
          proportionInterval(gate.statistic.method ?? 'wilson', { events: events ?? 0, n: n ?? 0, levelBps }),
        )
      );
    case 'paired-difference':
      if (!paired) return 'paired-unknown';
      if (pairsIn(paired) !== n) return 'observation-mismatch';
      return orReason('paired-invalid', () =>
        pairedInterval(gate.statistic.method === 'tango' ? 'tango' : 'newcombe-10', paired, levelBps),
      );
    case 'bootstrap-bound':
      return meanEstimate(gate, measurement, levelBps);
  }
}

export function estimateOnce(
  made: Estimates,
  gate: StatisticalGate,
  measurement: Measurement,
  levelBps: number,
  anytime = false,
): Estimate {
  const known = made.get(measurement) ?? new Map<string, Estimate>();
  const key = `${levelBps} ${anytime} ${JSON.stringify(gate.statistic)}`;
  const result = known.get(key) ?? estimate(gate, measurement, levelBps, anytime);
  made.set(measurement, known.set(key, result));
  return result;
}

/** What a gate compares its statistic with. */
export interface Bar {
  op: 'lte' | 'gte' | 'gt';
  value: number;
}

export function barOf({ gate, threshold, marginBps, minimumN }: BoundGate): Bar {
  if (gate.kind === 'paired-difference')
    return { op: gate.statistic.mode === 'superiority' ? 'gt' : 'gte', value: marginBps };
  return 'threshold' in gate ? { op: gate.threshold.op, value: threshold } : { op: 'gte', value: minimumN };
}

export function clears({ op, value }: Bar, observed: number): boolean {
  if (op === 'lte') return observed <= value;
  return op === 'gte' ? observed >= value : observed > value;
}

/** The end of an interval that must clear the bar. */
export const cautiousEnd = (bar: Bar, interval: Interval): number =>
  bar.op === 'lte' ? interval.upperBps : interval.lowerBps;
export const hopefulEnd = (bar: Bar, interval: Interval): number =>
  bar.op === 'lte' ? interval.lowerBps : interval.upperBps;
