import { plural, quote } from '../../core/text.js';
import type { Series } from '../../gates/metrics.js';
import { anyHas } from '../../packs/provider.js';
import { FALLS, named } from '../../verdict/details.js';
import type { EvidenceProvider, MeasureRequest, Tables } from '../provider.js';
import { CULPRITS_KEPT } from '../provider.js';
import { erroredIn, evalSeries, fallsIn, pairAt } from '../tables/eval-metrics.js';
import type { EvalEvidence } from '../tables/eval-units.js';
import { itemIds, itemsBySlice, rateOf, unitPrints } from '../tables/eval-units.js';
import { gradingChanges } from '../tables/gradings.js';
import { ABSENT, ItemIndex, ItemSide, PASSED } from '../tables/items.js';

export const itemTables: Tables<ItemSide> = () => {
  const names = new ItemIndex();
  return { candidate: new ItemSide(names, 'candidate'), baseline: new ItemSide(names, 'baseline') };
};

const FALLS_KEPT = 20;
const SAME_IDS = 'a baseline with the same ids';
function warningsOf({ candidate, baseline, columns }: EvalEvidence, isPaired: boolean): string[] {
  const warnings: string[] = [];
  if (candidate.repeats > 0 && !columns.repeats)
    warnings.push(
      `${plural(candidate.repeats, 'row')} repeat an id. Each item counts once, and passes only if all its rows do; columns.repeats changes that.`,
    );
  if (columns.cluster !== undefined)
    warnings.push(`Items with the same ${quote(columns.cluster)} count as one, so only new ones add to the sample.`);
  if (!isPaired || baseline.size === 0) return warnings;
  const errored = erroredIn(baseline);
  if (errored > 0)
    warnings.push(
      `The baseline errored on ${errored} of its ${baseline.size} items, which count only where the candidate fails them.${errored * 2 >= baseline.size ? ' That is half or more, so nothing is compared. Run the baseline again.' : ''}`,
    );
  if (columns.repeats !== 'mean' && candidate.repeats * baseline.size !== baseline.repeats * candidate.size)
    warnings.push('The two sides have unequal repeats, so each item is compared for the smaller number of trials.');
  return warnings;
}

/** The baseline's items that the candidate lacks. Those that a person has approved are taken out of the baseline. */
function missingItems(items: EvalEvidence, { isApproved }: MeasureRequest): string[] {
  const { candidate, baseline } = items;
  const missing: string[] = [];
  for (const id of baseline.size > 0
    ? itemIds(items, (index) => candidate.stateAt(index) === ABSENT && baseline.stateAt(index) !== ABSENT)
    : []) {
    if (isApproved('item-missing', id)) baseline.states[baseline.names.ids.indexOf(id)] = ABSENT;
    else missing.push(id);
  }
  return missing;
}

/** The items that the candidate has a grade for, if the baseline says how any was graded. */
function* gradedPairs({ candidate, baseline }: EvalEvidence): Generator<number> {
  for (let index = 0; !baseline.gradings.isEmpty && index < candidate.names.ids.size; index++) {
    const { rows, errored } = candidate.repeatsAt(index);
    if (rows > errored) yield index;
  }
}

export const evalsProvider: EvidenceProvider = {
  id: 'evals/v1',
  sourceDigest: 'sha256:e3d179a5cd64b4315541c511cc6b8424b114458d232d49b9054a4033279aeee0',
  since: 1,
  reads: 'eval results',
  readsColumns: true,
  resultCount: 'items',
  metrics: {
    'pass-rate': { kind: 'proportion' },
    'error-rate': { kind: 'proportion' },
    'paired-pass': { kind: 'paired', needs: SAME_IDS, needsBaseline: true },
    'new-failures': { kind: 'proportion', needs: SAME_IDS, needsBaseline: true },
    'score-difference': { kind: 'differences', needs: `${SAME_IDS}, and scores in both`, needsBaseline: true },
    'score-level': { kind: 'differences', needs: 'a score for every item', isRate: true },
    'mean-score': { kind: 'scalar', needs: 'a score for every item' },
    'p95-latency-ms': {
      kind: 'scalar',
      needs: 'latencyMs for every call, and fewer than 5% of calls errored without one',
      unmergeable: true,
    },
    'cost-per-item-usd': { kind: 'scalar', needs: 'costUsd for every item' },
    'p95-latency-increase': {
      kind: 'scalar',
      inBps: true,
      needs: `${SAME_IDS}, latencyMs for every call, and under half of the items errored`,
      needsBaseline: true,
      unmergeable: true,
    },
    'cost-increase': {
      kind: 'scalar',
      inBps: true,
      needs: `${SAME_IDS}, costUsd for every item, and under half of the items errored`,
      needsBaseline: true,
      unmergeable: true,
    },
  },
  totals: (evidence) => ({ items: evidence.tables(itemTables).candidate.size }),
  sliceSizes: (evidence, role) =>
    new Map(itemsBySlice(evidence.tables(itemTables)[role]).map(([slice, indexes]) => [slice, indexes.length])),
  lacking(evidence) {
    const { scores, calls, costs } = evidence.tables(itemTables).candidate;
    const hasLatency = calls.latencies.subarray(0, calls.size).some(Number.isFinite);
    return [
      ...(scores.empty ? ['score-difference', 'score-level'] : []),
      ...(hasLatency ? [] : ['p95-latency-ms', 'p95-latency-increase']),
      ...(costs.empty ? ['cost-per-item-usd', 'cost-increase'] : []),
    ];
  },
  measure(evidence, request) {
    if (!evidence.has(this.id, 'candidate')) return undefined;
    const { candidate, baseline } = evidence.tables(itemTables);
    const items: EvalEvidence = { candidate, baseline, columns: evidence.columns };
    const { ids } = candidate.names;
    const inBaseline = baseline.states.slice();
    const missing = missingItems(items, request);
    const isPaired = anyHas([this], this.id, request.wanted, 'needsBaseline');
    const hasFallen = (index: number) => {
      const { plain = 1, before = 0 } = pairAt(items, index) ?? {};
      return plain < before;
    };
    const isShort = (index: number) => {
      const { rows, passed } = candidate.repeatsAt(index);
      return rows > 0 && rateOf(passed, rows, rows, items.columns) < 1;
    };
    const regressed = baseline.size > 0 ? itemIds(items, hasFallen, CULPRITS_KEPT) : [];
    const metrics: Record<string, Series> = {};
    for (const name of request.wanted) {
      const series = evalSeries(name, items);
      if (series) metrics[name] = series;
    }
    return {
      metrics,
      losses: { 'item-missing': missing },
      culprits: {
        'pass-rate': named(itemIds(items, isShort, CULPRITS_KEPT)),
        'paired-pass': named(regressed),
        'new-failures': named(regressed),
        [FALLS]: isPaired ? fallsIn(items, FALLS_KEPT) : [],
      },
      gradingChanges: isPaired
        ? gradingChanges(baseline.gradings, candidate.gradings, gradedPairs(items), (at) => ids.idAt(at))
        : [],
      items: {
        count: candidate.size,
        isFlawless: () =>
          candidate.scores.empty && candidate.states.every((state) => state === PASSED || state === ABSENT),
        ids: () =>
          Array.from({ length: ids.size }, (_, at) => at)
            .filter((at) => candidate.stateAt(at) !== ABSENT)
            .map((at) => ids.idAt(at)),
        // What only the baseline has is asked about as missing.
        has: (id) => Boolean(candidate.stateAt(ids.indexOf(id)) || inBaseline[ids.indexOf(id)]),
      },
      lacksIds: candidate.withoutId + baseline.withoutId > 0,
      warnings: warningsOf(items, isPaired),
      units: () => unitPrints(items),
    };
  },
};
