import { plural } from '../../core/text.js';
import type { Series } from '../../gates/metrics.js';
import { named } from '../../verdict/details.js';
import type { EvidenceProvider, MeasureRequest, Tables } from '../provider.js';
import { CULPRITS_KEPT } from '../provider.js';
import type { EvalEvidence } from '../tables/eval-metrics.js';
import { evalSeries, itemIds, itemsBySlice } from '../tables/eval-metrics.js';
import { ABSENT, ERRORED, FAILED, ItemIndex, ItemSide, PASSED } from '../tables/items.js';

export const itemTables: Tables<ItemSide> = () => {
  const names = new ItemIndex();
  return { candidate: new ItemSide(names, 'candidate'), baseline: new ItemSide(names, 'baseline') };
};

const SAME_IDS = 'a baseline with the same ids';
const isBad = (state: number) => state === FAILED || state === ERRORED;

/** The baseline's items that the candidate lacks. Those that a person has approved are taken out of the baseline. */
function missingItems(items: EvalEvidence, { isApproved }: MeasureRequest): string[] {
  const { baseline } = items;
  const missing: string[] = [];
  for (const id of baseline.size > 0 ? itemIds(items, (now, before) => now === ABSENT && before !== ABSENT) : []) {
    if (isApproved('item-missing', id)) baseline.states[baseline.names.ids.indexOf(id)] = ABSENT;
    else missing.push(id);
  }
  return missing;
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
    'mean-score': { kind: 'scalar', needs: 'a score for every item' },
    'p95-latency-ms': { kind: 'scalar', needs: 'latencyMs for every item', unmergeable: true },
    'cost-per-item-usd': { kind: 'scalar', needs: 'costUsd for every item' },
  },
  totals: (evidence) => ({ items: evidence.tables(itemTables).candidate.size }),
  sliceSizes: (evidence, role) =>
    new Map(itemsBySlice(evidence.tables(itemTables)[role]).map(([slice, indexes]) => [slice, indexes.length])),
  lacking(evidence) {
    const { scores, latencies, costs } = evidence.tables(itemTables).candidate;
    const columns = { 'score-difference': scores, 'p95-latency-ms': latencies, 'cost-per-item-usd': costs };
    return Object.entries(columns).flatMap(([metric, column]) => (column.empty ? [metric] : []));
  },
  measure(evidence, request) {
    if (!evidence.has(this.id, 'candidate')) return undefined;
    const { candidate, baseline } = evidence.tables(itemTables);
    const items: EvalEvidence = { candidate, baseline, scoreMax: evidence.columns.scoreMax ?? 1 };
    const missing = missingItems(items, request);
    const regressed =
      baseline.size > 0 ? itemIds(items, (now, before) => isBad(now) && before === PASSED, CULPRITS_KEPT) : [];
    const metrics: Record<string, Series> = {};
    for (const name of request.wanted) {
      const series = evalSeries(name, items);
      if (series) metrics[name] = series;
    }
    const repeats = `${plural(candidate.repeats, 'row')} repeat an id. Each item counts once, and passes only if all its rows do.`;
    return {
      metrics,
      losses: { 'item-missing': missing },
      culprits: {
        'pass-rate': named(itemIds(items, isBad, CULPRITS_KEPT)),
        'paired-pass': named(regressed),
        'new-failures': named(regressed),
      },
      lacksIds: candidate.withoutId + baseline.withoutId > 0,
      warnings: candidate.repeats > 0 ? [repeats] : [],
    };
  },
};
