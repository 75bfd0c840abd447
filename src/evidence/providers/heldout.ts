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
import { rowProvider } from '../row-provider.js';

const driftSampleSchema = z.object({
  id: sampleIdSchema,
  population: z.enum(['reference', 'candidate']),
  label: z.string(),
});

export function driftOf(plan: unknown, samples: unknown) {
  // The same items may be labelled in both populations.
  const rows = parseSamples(
    driftSampleSchema.transform((row) => ({ ...row, id: `${row.population}/${row.id}` })),
    samples,
  );
  const labels = (population: string) => rows.filter((row) => row.population === population).map((row) => row.label);
  return measureCategoricalDrift(plan, labels('reference'), labels('candidate'));
}

/** Each kind of sample, by the field that marks it. */
const KINDS: Record<string, (rows: readonly JsonObject[]) => Record<string, Observation>> = {
  probability(samples) {
    const rows = parseSamples(binarySampleSchema, samples);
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
  trueLevel(samples) {
    const { sampleN: n, exactRate, normalizedAbsoluteError } = evaluateOrdinalHeldout(samples);
    return {
      'ordinal-exact': { n, events: Math.round(exactRate * n) },
      'ordinal-error': { n, value: normalizedAbsoluteError },
    };
  },
  predicted: (samples) => ({
    'ranking-concordance': { n: samples.length, value: evaluateRankingHeldout(samples).concordance },
  }),
  control: (samples) => ({ moved: { n: samples.length, events: measurePairedMovement(samples).changedN } }),
  population(samples) {
    const drift = driftOf({ minimumN: 1, maximumTotalVariation: 1, maximumPopulationStability: 0 }, samples);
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

export const heldoutProvider = rowProvider({
  id: 'heldout/v1',
  sourceDigest: 'sha256:3c7824602710eec4dd2de6ba8658a3c5d9ea561379e9ac28c22abdcd009b75d6',
  since: 1,
  metrics: {
    misclassified: { kind: 'proportion' },
    reviewed: { kind: 'proportion' },
    'selective-risk': { kind: 'proportion' },
    brier: { kind: 'scalar' },
    'log-loss': { kind: 'scalar' },
    'calibration-error': { kind: 'scalar', unmergeable: true },
    'ordinal-exact': { kind: 'proportion' },
    'ordinal-error': { kind: 'scalar' },
    'ranking-concordance': { kind: 'scalar', unmergeable: true },
    moved: { kind: 'proportion' },
    'total-variation': { kind: 'scalar', unmergeable: true },
    'population-stability': { kind: 'scalar', unmergeable: true },
  },
  accepts: (row: JsonObject) => markOf(row) !== undefined && !Object.hasOwn(row, 'passed'),
  compute(samples: readonly JsonObject[]) {
    const metrics: Record<string, Series> = {};
    for (const [mark, observe] of Object.entries(KINDS)) {
      const rows = samples.filter((row) => markOf(row) === mark);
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
});
