import { refuse } from '../../core/errors.js';
import { mapValues, own } from '../../core/json.js';
import type { Observation, Series } from '../../gates/metrics.js';
import { seriesFromSlices } from '../../gates/metrics.js';
import type { Histogram } from '../../stats/betting.js';
import { sizeOf } from '../../stats/betting.js';
import type { Item } from '../../verdict/details.js';
import { againstBaseline, costPerItem, meanOver, p95Latency } from './eval-costs.js';
import { scaleOf, scoreAt, scoreDifference, scoreLevel } from './eval-scores.js';
import type { EvalEvidence, ItemValue } from './eval-units.js';
import { clusterFinder, itemsBySlice, observeUnits, rateOf, UNPAIRED } from './eval-units.js';
import { ABSENT, ERRORED, type ItemSide, shownId } from './items.js';

function requireGraded(...sides: ItemSide[]): void {
  if (sides.some(({ hasUngraded }) => hasUngraded))
    refuse(
      'columns-needed',
      'The rows have scores but no pass or fail. Set columns.passAt to the least score that passes, or name the verdict field in columns.passed.',
    );
}

const isWhole = (histogram: Histogram) => histogram.every(([value]) => Number.isInteger(value));
const countOf = (histogram: Histogram, wanted: number) => histogram.find(([value]) => value === wanted)?.[1] ?? 0;

/** Slices merge only on what all of them have, so each has its rates wherever any could be fractional. */
const mayBeFractional = ({ candidate, baseline, columns }: EvalEvidence, paired: boolean) =>
  columns.cluster !== undefined || ((paired || columns.repeats === 'mean') && candidate.repeats + baseline.repeats > 0);

function rateObservation(
  evidence: EvalEvidence,
  indexes: Uint32Array,
  valueAt: (index: number) => ItemValue,
): Observation {
  return observeUnits(clusterFinder(evidence.candidate, evidence.columns), indexes, valueAt, (rates) => ({
    n: sizeOf(rates),
    ...(isWhole(rates) && { events: countOf(rates, 1) }),
    ...(mayBeFractional(evidence, false) && { rates }),
  }));
}

const ONLY_FAVOURABLE = { plain: undefined, favourable: 1 };

/** To refute a pass rate, items that only the baseline has count as passes. */
function passRate(evidence: EvalEvidence, indexes: Uint32Array): Observation {
  const { candidate, baseline, columns } = evidence;
  requireGraded(candidate, baseline);
  return rateObservation(evidence, indexes, (index) => {
    const { rows, passed, errored } = candidate.repeatsAt(index);
    return rows === 0
      ? ONLY_FAVOURABLE
      : { plain: rateOf(passed, rows, rows, columns), favourable: rateOf(passed + errored, rows, rows, columns) };
  });
}

/**
 * An item's rates on both sides, for the number of trials that both have. Rows on which the baseline errored show
 * nothing, so an item with no other may have passed before. It counts if the candidate fails it, but refutes nothing.
 */
export function pairAt(
  { candidate, baseline, columns }: EvalEvidence,
  index: number,
): (ItemValue & { before: number }) | undefined {
  const old = baseline.repeatsAt(index);
  const { rows, passed, errored } = candidate.repeatsAt(index);
  const oldRows = old.rows - old.errored;
  if (oldRows === 0) {
    const plain = old.rows > 0 && rows > 0 ? rateOf(passed, rows, rows, columns) : 1;
    return plain < 1 ? { plain, favourable: 1, before: 1 } : undefined;
  }
  const trials = Math.min(oldRows, rows || oldRows);
  const before = rateOf(old.passed, oldRows, trials, columns);
  return rows === 0
    ? { ...ONLY_FAVOURABLE, before }
    : {
        plain: rateOf(passed, rows, trials, columns),
        favourable: rateOf(passed + errored, rows, trials, columns),
        before,
      };
}

function pairedPass(evidence: EvalEvidence, indexes: Uint32Array): Observation {
  requireGraded(evidence.candidate, evidence.baseline);
  const bothPass = { plain: 0, favourable: 0 };
  const differenceAt = (index: number): ItemValue => {
    const pair = pairAt(evidence, index);
    if (!pair) return UNPAIRED;
    const { plain, favourable = 1, before } = pair;
    bothPass.plain += Number(plain === 1 && before === 1);
    bothPass.favourable += Number(favourable === 1 && before === 1);
    return { plain: plain === undefined ? undefined : plain - before, favourable: favourable - before };
  };
  const clusterOf = clusterFinder(evidence.baseline, evidence.columns);
  return observeUnits(clusterOf, indexes, differenceAt, (rates, which) => {
    const both = bothPass[which];
    const paired = {
      both,
      candidateOnly: countOf(rates, 1),
      baselineOnly: countOf(rates, -1),
      neither: countOf(rates, 0) - both,
    };
    // A cluster is no pair of outcomes, even where its difference is whole.
    return {
      n: sizeOf(rates),
      ...(isWhole(rates) && !clusterOf && { paired }),
      ...(mayBeFractional(evidence, true) && { rates }),
    };
  });
}

function newFailures(evidence: EvalEvidence, indexes: Uint32Array): Observation {
  requireGraded(evidence.candidate, evidence.baseline);
  const fellAt = (index: number): ItemValue => {
    const { plain, favourable = 1, before = 0 } = pairAt(evidence, index) ?? {};
    return plain === undefined ? UNPAIRED : { plain: Number(plain < before), favourable: Number(favourable < before) };
  };
  return observeUnits(undefined, indexes, fellAt, (counts) => ({ n: sizeOf(counts), events: countOf(counts, 1) }));
}

/** The items that fell, the furthest first, each with its score or else its outcome on both sides. */
export function fallsIn(evidence: EvalEvidence, most: number): Item[] {
  const { candidate, baseline, columns } = evidence;
  const { worst, best } = scaleOf(columns);
  const falls: { index: number; by: number }[] = [];
  for (let index = 0; baseline.size > 0 && index < candidate.names.ids.size; index++) {
    if (candidate.stateAt(index) === ABSENT) continue;
    const before = baseline.scores.at(index);
    const now = scoreAt(candidate, index, worst);
    const pair = before === undefined || now === undefined ? pairAt(evidence, index) : undefined;
    const by = pair ? pair.before - (pair.plain ?? 1) : ((before ?? 0) - (now ?? before ?? 0)) / (best - worst);
    if (by > 0 && (pair || before !== undefined)) falls.push({ index, by });
  }
  const inWords = (side: ItemSide, index: number) => {
    const { rows, passed, errored } = side.repeatsAt(index);
    const score = side.scores.at(index);
    if (errored === rows) return 'errored';
    if (score !== undefined) return `scored ${Number(score.toPrecision(4))}`;
    return rows > 1 ? `passed ${passed} of ${rows} times` : ['failed', 'passed'][passed];
  };
  return falls
    .sort((a, b) => b.by - a.by)
    .slice(0, most)
    .map(({ index }) => ({
      name: shownId(candidate.names.ids.idAt(index)),
      text: `It ${inWords(baseline, index)} before, and ${inWords(candidate, index)} now.`,
    }));
}

interface EvalMetric {
  /** Paired metrics follow the baseline's slices, so that relabelling an item cannot move a regression out of sight. */
  over: 'candidate' | 'baseline' | 'either';
  observe(evidence: EvalEvidence, indexes: Uint32Array): Observation | undefined;
  /** The pooled value is computed from all items, not merged from the slices. */
  whole?: true;
}

const METRICS: Record<string, EvalMetric> = {
  'pass-rate': { over: 'either', observe: passRate },
  'error-rate': {
    over: 'candidate',
    observe: (evidence, indexes) =>
      rateObservation(evidence, indexes, (index) => {
        const errored = Number(evidence.candidate.stateAt(index) === ERRORED);
        return { plain: errored, favourable: errored };
      }),
  },
  'paired-pass': { over: 'baseline', observe: pairedPass },
  'new-failures': { over: 'baseline', observe: newFailures },
  'score-difference': { over: 'baseline', observe: scoreDifference },
  'score-level': { over: 'candidate', observe: scoreLevel },
  'mean-score': {
    over: 'candidate',
    observe: ({ candidate, columns }, indexes) =>
      meanOver(candidate, indexes, (index) => scoreAt(candidate, index, scaleOf(columns).worst)),
    whole: true,
  },
  'p95-latency-ms': {
    over: 'candidate',
    observe: ({ candidate }, indexes) => p95Latency(candidate, indexes),
    whole: true,
  },
  'cost-per-item-usd': {
    over: 'candidate',
    observe: ({ candidate }, indexes) => costPerItem(candidate, indexes),
    whole: true,
  },
  'p95-latency-increase': { over: 'baseline', observe: againstBaseline(p95Latency, 'ms'), whole: true },
  'cost-increase': { over: 'baseline', observe: againstBaseline(costPerItem, 'USD'), whole: true },
};

const joined = (lists: readonly Uint32Array[]) => {
  const all = new Uint32Array(lists.reduce((sum, { length }) => sum + length, 0));
  lists.reduce((at, list) => {
    all.set(list, at);
    return at + list.length;
  }, 0);
  return all;
};

function groupsOver(over: EvalMetric['over'], evidence: EvalEvidence): [string, Uint32Array][] {
  if (over !== 'either') return itemsBySlice(evidence[over]);
  const { candidate, baseline } = evidence;
  const groups = new Map(itemsBySlice(candidate));
  for (const [slice, indexes] of baseline.size > 0 ? itemsBySlice(baseline) : []) {
    const missing = indexes.filter((index) => candidate.stateAt(index) === ABSENT);
    if (missing.length > 0) groups.set(slice, joined([groups.get(slice) ?? new Uint32Array(), missing]));
  }
  return [...groups];
}

const isAllErrors = ({ rows, errored }: { rows: number; errored: number }) => errored === rows;

/** How many of a baseline's items have no row but errored ones. */
export const erroredIn = (side: ItemSide): number =>
  side.states.reduce(
    (count, state, index) => count + Number(state === ERRORED && isAllErrors(side.repeatsAt(index))),
    0,
  );

export function evalSeries(name: string, evidence: EvalEvidence): Series | undefined {
  const { candidate, baseline, columns } = evidence;
  const metric = own(METRICS, name);
  if (!metric || candidate.size === 0) return undefined;
  // The few items that a broken baseline run got through are no sample of the rest.
  if (metric.over === 'baseline' && erroredIn(baseline) * 2 >= baseline.size) return undefined;
  const groups = groupsOver(metric.over, evidence);
  const observed = groups.flatMap(([slice, indexes]) => {
    const observation = metric.observe(evidence, indexes);
    return observation ? [[slice, observation] as const] : [];
  });
  const series = seriesFromSlices(observed);
  if (!metric.whole && columns.cluster === undefined) return series;
  const pooled = metric.observe(evidence, joined(groups.map(([, indexes]) => indexes))) ?? null;
  if (metric.whole || pooled?.n === series.pooled?.n) return { ...series, pooled };
  return {
    bySlice: mapValues(series.bySlice, (observation) => ({ ...observation, sharesUnits: true as const })),
    pooled,
  };
}
