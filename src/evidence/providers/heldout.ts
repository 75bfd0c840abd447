import * as z from 'zod';
import type { JsonObject } from '../../core/json.js';
import { groupBy } from '../../core/order.js';
import type { Observation, Series } from '../../gates/metrics.js';
import { DEFAULT_SLICE } from '../../packs/draft.js';
import {
  binaryMetrics,
  binarySampleSchema,
  evaluateOrdinalHeldout,
  evaluateRankingHeldout,
  isMisclassified,
  measureCategoricalDrift,
  measurePairedMovement,
  parseSamples,
  sampleIdSchema,
} from '../../stats/heldout.js';

const driftSampleSchema = z.object({
  id: sampleIdSchema,
  population: z.enum(['reference', 'candidate']),
  label: z.string(),
});

export function driftOf(plan: unknown, records: unknown) {
  // The same items may be labelled in both populations.
  const rows = parseSamples(
    driftSampleSchema.transform((row) => ({ ...row, id: `${row.population}/${row.id}` })),
    records,
  );
  const labels = (population: string) => rows.filter((row) => row.population === population).map((row) => row.label);
  return measureCategoricalDrift(plan, labels('reference'), labels('candidate'));
}

/** Each kind of sample, by the field that marks it. */
const KINDS: Record<string, (rows: readonly JsonObject[]) => Record<string, Observation>> = {
  probability(records) {
    const rows = parseSamples(binarySampleSchema, records);
    const n = rows.length;
    const accepted = rows.filter((row) => row.accepted);
    const metrics = binaryMetrics(rows);
    return {
      misclassified: { n, events: rows.filter(isMisclassified).length },
      reviewed: { n, events: n - accepted.length },
      'selective-risk': { n: accepted.length, events: accepted.filter(isMisclassified).length },
      brier: { n, value: metrics.brier },
      'log-loss': { n, value: metrics.logLoss },
      'calibration-error': { n, value: metrics.expectedCalibrationError },
    };
  },
  trueLevel(records) {
    const { sampleN: n, exactRate, normalizedAbsoluteError } = evaluateOrdinalHeldout(records);
    return {
      'ordinal-exact': { n, events: Math.round(exactRate * n) },
      'ordinal-error': { n, value: normalizedAbsoluteError },
    };
  },
  predicted: (records) => ({
    'ranking-concordance': { n: records.length, value: evaluateRankingHeldout(records).concordance },
  }),
  control: (records) => ({ moved: { n: records.length, events: measurePairedMovement(records).changedN } }),
  population(records) {
    const drift = driftOf({ minimumN: 1, maximumTotalVariation: 1, maximumPopulationStability: 0 }, records);
    const n = Math.min(drift.referenceN, drift.candidateN);
    return {
      'total-variation': { n, value: drift.totalVariation },
      'population-stability': { n, value: drift.populationStability },
    };
  },
};

const MARKS = [
  ['probability', 'label', 'accepted'],
  ['trueLevel', 'predictedLevel'],
  ['predicted', 'gold'],
  ['control', 'observed'],
  ['population', 'label'],
];
const markOf = (row: JsonObject) => MARKS.find((keys) => keys.every((key) => Object.hasOwn(row, key)))?.[0];

export const heldoutProvider = {
  accepts: (row: JsonObject) => markOf(row) !== undefined && !Object.hasOwn(row, 'passed'),
  compute(records: readonly JsonObject[]) {
    const metrics: Record<string, Series> = {};
    for (const [mark, observe] of Object.entries(KINDS)) {
      const rows = records.filter((row) => markOf(row) === mark);
      if (rows.length === 0) continue;
      const slices = [...groupBy(rows, (row) => (typeof row.slice === 'string' ? row.slice : DEFAULT_SLICE))].map(
        ([slice, group]) => [slice, observe(group)] as const,
      );
      for (const [name, pooled] of Object.entries(observe(rows))) {
        metrics[name] = {
          pooled,
          bySlice: Object.fromEntries(slices.map(([slice, observed]) => [slice, observed[name] ?? {}])),
        };
      }
    }
    return { metrics, withoutId: 0 };
  },
};
