import * as z from 'zod';
import { refuse } from '../core/errors.js';
import { firstRepeat, groupBy, sortBy } from '../core/order.js';
import { digestSchema, parseAs } from '../core/schema.js';
import { digestOf, digestOfBytes, sameJson, seal } from '../integrity/digest.js';
import { binaryMetrics, binarySampleSchema, parseSamples } from '../stats/heldout.js';

export interface DigestOptions {
  digestModes?: readonly ('canonical' | 'legacy')[];
}

/** The legacy digest is over JSON in stored key order. It counts only for a version 1 record, and only on request. */
export function hasOwnDigest(
  { digest, ...body }: { digest?: unknown; schemaVersion?: unknown },
  { digestModes = ['canonical'] }: DigestOptions = {},
): boolean {
  const legacy = digestModes.includes('legacy') && String(body.schemaVersion).endsWith('/v1');
  return (
    (digestModes.includes('canonical') && digest === digestOf(body)) ||
    (legacy && digest === digestOfBytes(JSON.stringify(body)))
  );
}

const SPLIT_NAMES = ['tuning', 'calibration', 'test'] as const;
const splitSchema = z.strictObject({
  name: z.enum(SPLIT_NAMES),
  ids: z.array(z.string().min(1)).min(1),
  digest: digestSchema,
});
const rate = z.number().min(0).max(1);
const limitsSchema = z.strictObject({
  minimumOverallN: z.int().min(1),
  minimumSliceN: z.int().min(1),
  maximumSelectiveRisk: rate,
  maximumReviewRate: rate,
  maximumBrier: rate,
});
export const benchmarkPlanSchema = limitsSchema.extend({
  schemaVersion: z.enum(['decision-binary-benchmark-plan/v1', 'decision-binary-benchmark-plan/v2']),
  splits: z.array(splitSchema),
  datasetDigest: digestSchema,
  digest: digestSchema,
});
const labelSchema = binarySampleSchema.pick({ id: true, label: true, slice: true });

type Split = z.infer<typeof splitSchema>;

export function freezeQualificationSplit(name: Split['name'], ids: readonly string[]): Split {
  if (firstRepeat(ids) !== undefined) refuse('heldout-invalid', `The ${name} split has an id twice.`);
  return parseAs(
    splitSchema,
    { name, ids: ids.toSorted(), digest: digestOf(ids.toSorted()) },
    'heldout-invalid',
    `The ${name} split`,
  );
}

export function verifyQualificationSplits(splits: readonly Split[]): void {
  if (
    !sameJson(
      splits.map(({ name }) => name),
      SPLIT_NAMES,
    )
  )
    refuse('heldout-invalid', 'The splits must be tuning, calibration and test, in that order.');
  if (splits.some(({ name, ids, digest }) => freezeQualificationSplit(name, ids).digest !== digest))
    refuse('heldout-invalid', 'A split does not match its digest.');
  if (firstRepeat(splits.flatMap(({ ids }) => ids)) !== undefined) refuse('heldout-invalid', 'The splits overlap.');
}

function labelsOf(splits: readonly Split[], labels: unknown) {
  verifyQualificationSplits(splits);
  const rows = sortBy(parseSamples(labelSchema, labels), ({ id }) => id);
  return sameJson(
    rows.map(({ id }) => id),
    splits.flatMap(({ ids }) => ids).sort(),
  )
    ? rows
    : refuse('heldout-invalid', 'The labels must be those of exactly the ids in the three splits.');
}

export function freezeBinaryBenchmarkPlan(splits: readonly Split[], labels: unknown, limits: unknown) {
  const datasetDigest = digestOf(labelsOf(splits, labels));
  return seal({
    schemaVersion: 'decision-binary-benchmark-plan/v2',
    splits,
    datasetDigest,
    ...parseAs(limitsSchema, limits, 'heldout-invalid', 'The limits'),
  });
}

export function evaluateBinaryHeldout(splits: readonly Split[], samples: unknown) {
  verifyQualificationSplits(splits);
  const rows = parseSamples(binarySampleSchema, samples);
  if (!sameJson(rows.map(({ id }) => id).sort(), splits[2]?.ids.toSorted()))
    refuse('heldout-invalid', 'The samples must be exactly those of the test split.');
  return {
    overall: binaryMetrics(rows),
    slices: Object.fromEntries(
      [...groupBy(rows, ({ slice }) => slice)].map(([slice, group]) => [slice, binaryMetrics(group)]),
    ),
  };
}

export function evaluatePreregisteredBinaryBenchmark(
  document: unknown,
  trustedPlanDigest: string,
  labels: unknown,
  samples: unknown,
  options: DigestOptions = {},
) {
  const plan = parseAs(benchmarkPlanSchema, document, 'heldout-invalid', 'The benchmark plan');
  if (plan.digest !== trustedPlanDigest || !hasOwnDigest(Object(document), options))
    refuse('heldout-invalid', 'The plan does not have the trusted digest.');
  const frozen = labelsOf(plan.splits, labels);
  const legacyDigest =
    plan.schemaVersion.endsWith('/v1') &&
    digestOfBytes(JSON.stringify(frozen.map(({ id, label, slice }) => ({ id, label, slice }))));
  const byId = new Map(frozen.map((row) => [row.id, row]));
  if (
    ![digestOf(frozen), legacyDigest].includes(plan.datasetDigest) ||
    parseSamples(labelSchema, samples).some((row) => !sameJson(row, byId.get(row.id)))
  ) {
    refuse('heldout-invalid', 'A label or slice differs from those that the plan froze.');
  }
  const metrics = evaluateBinaryHeldout(plan.splits, samples);
  const { overall, slices } = metrics;
  const short = {
    'insufficient-heldout-evidence':
      overall.sampleN < plan.minimumOverallN ||
      Object.values(slices).some((slice) => slice.sampleN < plan.minimumSliceN || slice.selectiveRisk === null),
    'zero-accepted-samples': overall.selectiveRisk === null,
  };
  const breachesOf = ({ selectiveRisk, reviewRate, brier }: typeof overall) => ({
    'selective-risk': (selectiveRisk ?? 0) > plan.maximumSelectiveRisk,
    'review-rate': reviewRate > plan.maximumReviewRate,
    brier: brier > plan.maximumBrier,
  });
  const breached = breachesOf(overall);
  const reasons = Object.entries({ ...short, ...breached })
    .filter(([, found]) => found)
    .map(([reason]) => reason);
  // A good average can hide a bad slice. The limits were set for the whole, so that withholds a pass and is no failure.
  if (reasons.length === 0 && Object.values(slices).some((slice) => Object.values(breachesOf(slice)).includes(true)))
    reasons.push('slice-above-limit');
  const unlessBreached = reasons.length > 0 ? 'insufficient-evidence' : 'pass';
  return {
    decision: Object.values(breached).includes(true) ? 'fail' : unlessBreached,
    reasons,
    metrics,
    minimumN: plan.minimumOverallN,
  };
}
