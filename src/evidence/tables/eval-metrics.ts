import { refuse } from '../../core/errors.js';
import { sortBy } from '../../core/order.js';
import { type Measurement, type Observation, type Series, seriesFromSlices } from '../../gates/metrics.js';
import { histogramOf } from '../../stats/betting.js';
import { nearestRank } from '../../stats/quantile.js';
import { ABSENT, ERRORED, FAILED, type ItemSide, PASSED, UNGRADED } from './items.js';

export interface EvalEvidence {
  candidate: ItemSide;
  baseline: ItemSide;
  scoreMax: number;
}

/** The indexes of a side's items, by slice name. */
export function itemsBySlice(side: ItemSide): [string, Uint32Array][] {
  const { ids, slices } = side.names;
  const sizes = new Uint32Array(slices.length);
  const end = Math.min(ids.size, side.states.length);
  for (let index = 0; index < end; index++) {
    const slice = side.sliceIndexes[index] ?? 0;
    if (side.states[index] !== ABSENT) sizes[slice] = (sizes[slice] ?? 0) + 1;
  }
  const groups = slices.map((name, slice): [string, Uint32Array] => [name, new Uint32Array(sizes[slice] ?? 0)]);
  for (let index = end - 1; index >= 0; index--) {
    const slice = side.sliceIndexes[index] ?? 0;
    const group = groups[slice];
    if (side.states[index] === ABSENT || !group) continue;
    sizes[slice] = (sizes[slice] ?? 0) - 1;
    group[1][sizes[slice] ?? 0] = index;
  }
  return sortBy(
    groups.filter(([, indexes]) => indexes.length > 0),
    ([name]) => name,
  );
}

/** Counts items by the pair of their states. */
function crossTable({ candidate, baseline }: EvalEvidence, indexes: Uint32Array) {
  const cells = new Uint32Array(25);
  for (const index of indexes) {
    const cell = candidate.stateAt(index) * 5 + baseline.stateAt(index);
    cells[cell] = (cells[cell] ?? 0) + 1;
  }
  const count = (now: readonly number[], before: readonly number[] = [ABSENT, PASSED, UNGRADED, ERRORED, FAILED]) =>
    now.reduce((total, a) => total + before.reduce((sum, b) => sum + (cells[a * 5 + b] ?? 0), 0), 0);
  if (count([UNGRADED]) + count([ABSENT, PASSED, ERRORED, FAILED], [UNGRADED]) > 0) {
    refuse(
      'columns-needed',
      'The rows have scores but no pass or fail. Set columns.passAt to the least score that passes, or name the verdict field in columns.passed.',
    );
  }
  return count;
}

const withFavourable = (plain: Measurement, favourable: Measurement, doubtful: number): Observation =>
  doubtful > 0 ? { ...plain, favourable } : plain;

function pairedTable(both: number, candidateOnly: number, baselineOnly: number, neither: number): Measurement {
  return { n: both + candidateOnly + baselineOnly + neither, paired: { both, candidateOnly, baselineOnly, neither } };
}

function pairedPass(evidence: EvalEvidence, indexes: Uint32Array): Observation {
  const count = crossTable(evidence, indexes);
  const bad = [FAILED, ERRORED];
  const doubtful = [ERRORED, ABSENT];
  // A pass where the baseline errored earns no credit: a broken baseline run must not offset real regressions.
  const plain = pairedTable(
    count([PASSED], [PASSED, ERRORED]),
    count([PASSED], [FAILED]),
    count(bad, [PASSED]),
    count(bad, bad),
  );
  const good = [PASSED, ...doubtful];
  const favourable = pairedTable(
    count(good, [PASSED]),
    count(good, bad),
    count([FAILED], [PASSED]),
    count([FAILED], bad),
  );
  return withFavourable(plain, favourable, count(doubtful) + count([PASSED], [ERRORED]));
}

function scoreDifference(
  { candidate, baseline, scoreMax }: EvalEvidence,
  indexes: Uint32Array,
): Observation | undefined {
  if (candidate.scores.empty || baseline.scores.empty) return undefined;
  const scoreOf = (side: ItemSide, index: number) => {
    const score = side.stateAt(index) === ERRORED ? undefined : side.scores.at(index);
    if (score !== undefined && !(score >= 0 && score <= scoreMax)) {
      refuse(
        'columns-needed',
        `A score of ${score} is outside 0 to ${scoreMax}. Set columns.scoreMax to the top of the scale.`,
      );
    }
    return score === undefined ? undefined : score / scoreMax;
  };
  const plain: number[] = [];
  const favourable: number[] = [];
  const inBps = (difference: number) => Math.round(difference * 10_000) / 10_000 + 0;
  let doubtful = 0;
  for (const index of indexes) {
    const now = scoreOf(candidate, index);
    const before = scoreOf(baseline, index);
    if (candidate.stateAt(index) !== ABSENT) plain.push(before === undefined ? 0 : inBps((now ?? 0) - before));
    favourable.push(inBps((now ?? 1) - (before ?? 0)));
    if (now === undefined || before === undefined) doubtful++;
  }
  const measure = (values: number[]) => ({ n: values.length, histogram: histogramOf(values) });
  return withFavourable(measure(plain), measure(favourable), doubtful);
}

/** A statistic of one column. It is unknown if any item that did not error lacks the number. */
function summary(column: 'scores' | 'latencies' | 'costs', statistic: (values: Float64Array) => number) {
  return ({ candidate }: EvalEvidence, indexes: Uint32Array): Observation => {
    const values: number[] = [];
    for (const index of indexes) {
      const errored = candidate.stateAt(index) === ERRORED;
      const value = errored && column === 'scores' ? 0 : candidate[column].at(index);
      if (value !== undefined) values.push(value);
      else if (!errored) return { n: indexes.length, value: null };
    }
    // Twelve digits drop the rounding error of a sum, which would fail a cost exactly at its limit.
    return {
      n: values.length,
      value: values.length > 0 ? Number(statistic(Float64Array.from(values).sort()).toPrecision(12)) : null,
    };
  };
}

const mean = (values: Float64Array) => values.reduce((sum, value) => sum + value, 0) / values.length;

interface EvalMetric {
  /** Paired metrics follow the baseline's slices, so that relabelling an item cannot move a regression out of sight. */
  over: 'candidate' | 'baseline';
  observe(evidence: EvalEvidence, indexes: Uint32Array): Observation | undefined;
  /** The pooled value is computed from all items, not merged from the slices. */
  whole?: true;
}

const METRICS: Record<string, EvalMetric> = {
  'pass-rate': {
    over: 'candidate',
    observe(evidence, indexes) {
      const count = crossTable(evidence, indexes);
      const n = indexes.length;
      const events = count([PASSED]);
      const errored = count([ERRORED]);
      return withFavourable({ n, events }, { n, events: events + errored }, errored);
    },
  },
  'error-rate': {
    over: 'candidate',
    observe: ({ candidate }, indexes) => ({
      n: indexes.length,
      events: indexes.filter((index) => candidate.stateAt(index) === ERRORED).length,
    }),
  },
  'paired-pass': { over: 'baseline', observe: pairedPass },
  'new-failures': {
    over: 'baseline',
    observe(evidence, indexes) {
      const count = crossTable(evidence, indexes);
      const n = count([PASSED, ERRORED, FAILED]);
      const events = count([FAILED], [PASSED]);
      const errored = count([ERRORED], [PASSED]);
      return withFavourable({ n, events: events + errored }, { n, events }, errored);
    },
  },
  'score-difference': { over: 'baseline', observe: scoreDifference },
  'mean-score': { over: 'candidate', observe: summary('scores', mean), whole: true },
  'p95-latency-ms': {
    over: 'candidate',
    observe: summary('latencies', (values) => nearestRank(values, 95)),
    whole: true,
  },
  'cost-per-item-usd': { over: 'candidate', observe: summary('costs', mean), whole: true },
};

/** To refute a pass rate, items that only the baseline has count as passes. */
function creditMissing(observations: Map<string, Observation>, { candidate, baseline }: EvalEvidence): void {
  for (const [slice, indexes] of itemsBySlice(baseline)) {
    const missing = indexes.filter((index) => candidate.stateAt(index) === ABSENT).length;
    const plain = observations.get(slice) ?? { n: 0, events: 0 };
    const { n, events } = plain.favourable ?? plain;
    if (missing > 0)
      observations.set(slice, { ...plain, favourable: { n: (n ?? 0) + missing, events: (events ?? 0) + missing } });
  }
}

export function evalSeries(name: string, evidence: EvalEvidence): Series | undefined {
  const metric = METRICS[name];
  if (!metric || evidence.candidate.size === 0 || evidence[metric.over].size === 0) return undefined;
  const groups = itemsBySlice(evidence[metric.over]);
  const observations = new Map<string, Observation>();
  for (const [slice, indexes] of groups) {
    const observation = metric.observe(evidence, indexes);
    if (observation) observations.set(slice, observation);
  }
  if (name === 'pass-rate' && evidence.baseline.size > 0) creditMissing(observations, evidence);
  const series = seriesFromSlices(observations);
  if (!metric.whole) return series;
  return {
    ...series,
    pooled: metric.observe(evidence, Uint32Array.from(groups.flatMap(([, indexes]) => [...indexes]))) ?? null,
  };
}

/** The ids of items that meet a test on their state now and in the baseline. */
export function itemIds(
  { candidate, baseline }: EvalEvidence,
  meets: (now: number, before: number) => boolean,
  most = Infinity,
): string[] {
  const { ids } = candidate.names;
  const found: string[] = [];
  for (let index = 0; index < ids.size && found.length < most; index++) {
    if (meets(candidate.stateAt(index), baseline.stateAt(index))) found.push(ids.idAt(index));
  }
  return found.filter((id) => !id.startsWith('\0'));
}
