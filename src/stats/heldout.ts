import * as z from 'zod';
import { refuse } from '../core/errors.js';
import { firstRepeat, groupBy, sortedSet } from '../core/order.js';
import { countSchema, parseAs } from '../core/schema.js';
import { quote } from '../core/text.js';
import { wilsonLimits } from './proportion.js';
import { nearestRank } from './quantile.js';

export const sampleIdSchema = z.union([z.string().min(1), z.int().transform(String)]);
const id = sampleIdSchema;
const amount = z.number().min(0);
const scores = z.record(z.string(), z.number());
const optionsOf = (record: object) => JSON.stringify(Object.keys(record).sort());

export const binarySampleSchema = z.object({
  id,
  slice: z.string().min(1),
  label: z.literal([0, 1]),
  probability: amount.max(1),
  accepted: z.boolean(),
  latencyMs: amount,
  inputTokens: amount.nullable().default(null),
  outputTokens: amount.nullable().default(null),
  costUsd: amount.nullable().default(null),
  calls: countSchema.default(1),
  retries: countSchema.default(0),
  fallbacks: countSchema.default(0),
});
const ordinalSampleSchema = z
  .object({ id, trueLevel: countSchema, predictedLevel: countSchema, levels: z.int().min(2) })
  .refine(
    (row) => Math.max(row.trueLevel, row.predictedLevel) < row.levels,
    'levels count from 0 and must be below "levels"',
  );
const rankingSampleSchema = z
  .object({ id, gold: scores, predicted: scores })
  .refine(
    (row) => Object.keys(row.gold).length >= 2 && optionsOf(row.gold) === optionsOf(row.predicted),
    'gold and predicted need the same two or more options',
  );
const output = z.union([z.string(), z.number(), z.boolean()]);
const movementSampleSchema = z.object({ id, control: output, observed: output });

export type BinarySample = z.infer<typeof binarySampleSchema>;

export function parseSamples<S extends z.ZodType<{ id: string }>>(schema: S, samples: unknown): z.output<S>[] {
  const rows = parseAs(z.array(schema).min(1), samples, 'heldout-invalid', 'The samples');
  const repeated = firstRepeat(rows.map((row) => row.id));
  if (repeated !== undefined) refuse('heldout-invalid', `The sample id ${quote(repeated)} is repeated.`);
  return rows;
}

const sum = <T>(rows: readonly T[], pick: (row: T) => number) => rows.reduce((total, row) => total + pick(row), 0);
const wilson95 = (events: number, n: number) => wilsonLimits(events, n, 1.959963984540054);
export const isMisclassified = (row: BinarySample): boolean => Number(row.probability >= 0.5) !== row.label;

export function binaryMetrics(rows: readonly BinarySample[]) {
  const n = rows.length;
  const errors = rows.filter(isMisclassified).length;
  const accepted = rows.filter((row) => row.accepted);
  const deciles = [...groupBy(rows, (row) => String(Math.min(9, Math.floor(10 * row.probability)))).values()];
  const latencies = Float64Array.from(rows, (row) => row.latencyMs).sort();
  const known = (key: 'inputTokens' | 'outputTokens' | 'costUsd') =>
    rows.some((row) => row[key] === null) ? null : sum(rows, (row) => row[key] ?? 0);
  return {
    sampleN: n,
    errorRate: errors / n,
    brier: sum(rows, (row) => (row.probability - row.label) ** 2) / n,
    logLoss:
      sum(rows, (row) => -Math.log(Math.max(Number.EPSILON, row.label ? row.probability : 1 - row.probability))) / n,
    expectedCalibrationError: sum(deciles, (bin) => Math.abs(sum(bin, (row) => row.probability - row.label))) / n,
    coverage: accepted.length / n,
    reviewRate: (n - accepted.length) / n,
    selectiveRisk: accepted.length === 0 ? null : accepted.filter(isMisclassified).length / accepted.length,
    errorWilson95: wilson95(errors, n),
    latencyMs: { p50: nearestRank(latencies, 50), p95: nearestRank(latencies, 95), p99: nearestRank(latencies, 99) },
    inputTokens: known('inputTokens'),
    outputTokens: known('outputTokens'),
    costUsd: known('costUsd'),
    calls: sum(rows, (row) => row.calls),
    retries: sum(rows, (row) => row.retries),
    fallbacks: sum(rows, (row) => row.fallbacks),
  };
}

export function evaluateOrdinalHeldout(samples: unknown) {
  const rows = parseSamples(ordinalSampleSchema, samples);
  const gap = (row: (typeof rows)[number]) => Math.abs(row.trueLevel - row.predictedLevel);
  return {
    sampleN: rows.length,
    exactRate: rows.filter((row) => gap(row) === 0).length / rows.length,
    meanAbsoluteError: sum(rows, gap) / rows.length,
    normalizedAbsoluteError: sum(rows, (row) => gap(row) / (row.levels - 1)) / rows.length,
  };
}

/** Pairs that gold ties are skipped; a predicted tie is an error. */
export function evaluateRankingHeldout(samples: unknown) {
  const rows = parseSamples(rankingSampleSchema, samples);
  let comparablePairs = 0;
  let concordant = 0;
  for (const { gold, predicted } of rows) {
    const options = Object.entries(gold).map(([name, value]) => ({ value, guess: predicted[name] ?? 0 }));
    for (const better of options) {
      const worse = options.filter((option) => option.value < better.value);
      comparablePairs += worse.length;
      concordant += worse.filter((option) => option.guess < better.guess).length;
    }
  }
  return {
    sampleN: rows.length,
    comparablePairs,
    concordance: comparablePairs === 0 ? null : concordant / comparablePairs,
  };
}

export function measurePairedMovement(samples: unknown) {
  const rows = parseSamples(movementSampleSchema, samples);
  const changedN = rows.filter((row) => row.control !== row.observed).length;
  return {
    sampleN: rows.length,
    changedN,
    changedRate: changedN / rows.length,
    changedWilson95: wilson95(changedN, rows.length),
  };
}

export function measureLabelStability(samples: unknown, maximumChangedRate: number) {
  parseAs(amount.max(1), maximumChangedRate, 'heldout-invalid', 'maximumChangedRate');
  const movement = measurePairedMovement(samples);
  const [low, high] = movement.changedWilson95;
  const unlessStable = low > maximumChangedRate ? 'drift' : 'insufficient-evidence';
  const decision = high <= maximumChangedRate ? 'stable' : unlessStable;
  return { ...movement, maximumChangedRate, decision };
}

const driftPlanSchema = z.strictObject({
  minimumN: z.int().min(1),
  maximumTotalVariation: amount.max(1),
  maximumPopulationStability: amount,
});

function sharesOf(labels: readonly string[], categories: readonly string[]): number[] {
  const counts = new Map<string, number>();
  for (const name of labels) counts.set(name, (counts.get(name) ?? 0) + 1);
  return categories.map((name) => (counts.get(name) ?? 0) / Math.max(1, labels.length));
}

export function totalVariation(p: readonly number[], q: readonly number[]): number {
  return p.reduce((total, share, index) => total + Math.abs(share - (q[index] ?? 0)), 0) / 2;
}

export function measureCategoricalDrift(plan: unknown, reference: readonly string[], candidate: readonly string[]) {
  const limits = parseAs(driftPlanSchema, plan, 'heldout-invalid', 'The drift plan');
  const categories = sortedSet([...reference, ...candidate]);
  const p = sharesOf(reference, categories);
  const q = sharesOf(candidate, categories);
  const enough = Math.min(reference.length, candidate.length) >= limits.minimumN;
  const smooth = (share = 0) => Math.max(share, 0.0001);
  const variation = enough ? totalVariation(p, q) : 0;
  const stability = enough
    ? p.reduce(
        (total, share, at) => total + (smooth(q[at]) - smooth(share)) * Math.log(smooth(q[at]) / smooth(share)),
        0,
      )
    : 0;
  const exceeded = [
    ...(variation > limits.maximumTotalVariation ? ['total-variation'] : []),
    ...(stability > limits.maximumPopulationStability ? ['population-stability'] : []),
  ];
  const measured = exceeded.length > 0 ? 'drift' : 'stable';
  const named = (shares: number[]) => Object.fromEntries(categories.map((name, at) => [name, shares[at]]));
  return {
    schemaVersion: 'decision-categorical-drift/v1',
    referenceN: reference.length,
    candidateN: candidate.length,
    categories,
    reference: named(p),
    candidate: named(q),
    totalVariation: variation,
    populationStability: stability,
    decision: enough ? measured : 'insufficient-evidence',
    reasons: enough ? exceeded : ['insufficient-samples'],
  };
}
