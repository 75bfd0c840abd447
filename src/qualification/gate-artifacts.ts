import * as z from 'zod';
import { attempt, GatewrightError, refuse } from '../core/errors.js';
import { checkShape, dig, own } from '../core/json.js';
import { digestSchema, instantSchema, parseAs } from '../core/schema.js';
import { digestOf, sameJson } from '../integrity/digest.js';
import { calibrationLimitsSchema } from '../policy/qualification.js';
import { benchmarkPlanSchema, hasOwnDigest, verifyQualificationSplits } from './benchmark.js';
import { ARTIFACT_FLAGS, type ArtifactFlag, qualificationOutcomesDigest, type RunManifest } from './gates.js';

/** Limits from the policy. They apply on top of those that an artifact states for itself. */
export interface ArtifactLimits {
  trustedPlanDigest?: string | undefined;
  calibration?: z.infer<typeof calibrationLimitsSchema> | undefined;
  loadBounds?: Record<string, number> | undefined;
  /** How long before the run a load result may have been recorded. */
  loadMaxAgeMs?: number | undefined;
  /** How long the run had gone on when its artifacts were read. */
  elapsedMs?: number | undefined;
}

type Documents = Partial<Record<ArtifactFlag, unknown>>;

export const DAY_MS = 86_400_000;
export const LOAD_MAX_AGE_DAYS = 7;
/** A load test may have run on a machine whose clock is a little ahead. */
const CLOCK_SKEW_MS = 60_000;
const CODE = 'artifact-invalid';
const share = z.number().min(0).max(1);
const numbers = z.record(z.string(), z.number().min(0));

export const calibrationSchema = z.object({
  schemaVersion: z.literal('decision-calibration-artifact/v1'),
  id: z.string().min(1),
  digest: digestSchema,
  identity: z.object({ provider: z.string(), actualModel: z.string(), definitionDigest: digestSchema }),
  splitProvenance: z.object({ hash: digestSchema, holdoutAccessedAt: instantSchema.nullable() }),
  profile: calibrationLimitsSchema,
  metrics: z.object({
    totalSamples: z.int(),
    perSliceSamples: z.int(),
    calibrationError: share,
    selectiveRisk: share,
    confidenceIntervals: z
      .record(
        z.string(),
        z.object({ lower: share, upper: share }).refine(({ lower, upper }) => lower <= upper),
      )
      .refine((all) => Object.keys(all).length > 0),
  }),
  effectiveAt: instantSchema,
  limitations: z.array(z.string()).min(1),
  approval: z.object({ state: z.literal('approved'), reference: z.string().regex(/\S/) }),
});

export const loadSchema = z.object({
  schemaVersion: z.literal('decision-load-result/v1'),
  manifestDigest: digestSchema,
  mode: z.string(),
  observations: numbers,
  recordedAt: instantSchema,
  manifest: z.looseObject({
    schema: z.literal('decision-load-manifest/v1'),
    mode: z.string(),
    bounds: numbers.refine((all) => Object.keys(all).length > 0),
  }),
});

const reviewSchema = z.object({
  schemaVersion: z.literal('decision-qualification-review/v1'),
  runId: z.string(),
  sourceCommit: z.string(),
  outcomesDigest: digestSchema,
  reviewer: z.string().regex(/\S/),
  decision: z.literal('approve'),
  recordedAt: instantSchema,
});

function need(holds: boolean, problem: string): void {
  if (!holds) refuse(CODE, problem);
}

const CHECKS: Record<
  ArtifactFlag,
  (document: unknown, run: RunManifest, limits: ArtifactLimits, accepted: Documents) => void
> = {
  'immutable-splits'(document, _, { trustedPlanDigest }) {
    const plan = parseAs(benchmarkPlanSchema, document, CODE, 'The split plan');
    need(
      hasOwnDigest(Object(document), { digestModes: ['canonical', 'legacy'] }),
      'The split plan does not match its digest.',
    );
    need((trustedPlanDigest ?? plan.digest) === plan.digest, 'The split plan is not the one that the policy trusts.');
    verifyQualificationSplits(plan.splits);
  },
  'calibration-qualified'(document, { generatedAt }, limits, accepted) {
    const { splitProvenance, profile, metrics, effectiveAt } = parseAs(
      calibrationSchema,
      document,
      CODE,
      'The calibration',
    );
    const from = Date.parse(effectiveAt);
    const now = Date.parse(generatedAt);
    need(
      hasOwnDigest(Object(document)),
      `The calibration does not match its digest. Its content gives ${digestOf({ ...Object(document), digest: undefined })}.`,
    );
    need(
      splitProvenance.hash === dig(accepted, 'immutable-splits', 'digest'),
      'The calibration is not for an accepted split plan.',
    );
    need(
      Date.parse(splitProvenance.holdoutAccessedAt ?? effectiveAt) >= from,
      'The held-out data was read before the calibration took effect.',
    );
    for (const limit of [profile, limits.calibration ?? profile]) {
      need(
        from <= now && now < from + limit.expiresAfterDays * DAY_MS,
        'The calibration is not in effect at the time of the run.',
      );
      need(
        metrics.totalSamples >= limit.minimumTotalSamples && metrics.perSliceSamples >= limit.minimumPerSliceSamples,
        'The calibration has too few samples.',
      );
      need(
        metrics.calibrationError <= limit.maximumCalibrationError &&
          metrics.selectiveRisk <= limit.maximumSelectiveRisk,
        "The calibration's error or risk is above its limit.",
      );
    }
  },
  'load-manifest-qualified'(document, { generatedAt }, limits) {
    const { loadBounds, loadMaxAgeMs = LOAD_MAX_AGE_DAYS * DAY_MS, elapsedMs = DAY_MS } = limits;
    const { manifest, manifestDigest, mode, observations, recordedAt } = parseAs(
      loadSchema,
      document,
      CODE,
      'The load result',
    );
    const age = Date.parse(generatedAt) - Date.parse(recordedAt);
    need(age <= loadMaxAgeMs, `The load result is stale: it was recorded at ${recordedAt}. Run the load test again.`);
    need(-age <= elapsedMs + CLOCK_SKEW_MS, `The load result is dated in the future, at ${recordedAt}.`);
    need(
      manifestDigest === digestOf(manifest) && mode === manifest.mode,
      `The load result needs its manifest's mode, and the manifestDigest ${digestOf(manifest)}.`,
    );
    need(
      sameJson(Object.keys(observations).sort(), Object.keys(manifest.bounds).sort()),
      'The load result does not observe exactly what its manifest bounds.',
    );
    need(
      [...Object.entries(manifest.bounds), ...Object.entries(loadBounds ?? {})].every(
        ([name, bound]) => (own(observations, name) ?? Infinity) <= bound,
      ),
      'A load observation is missing or above its bound.',
    );
  },
  'review-decision-recorded'(document, run) {
    const { runId, sourceCommit, outcomesDigest } = parseAs(reviewSchema, document, CODE, 'The review');
    need(
      runId === run.runId && sourceCommit === run.sourceCommit && outcomesDigest === qualificationOutcomesDigest(run),
      'The review is for another run, or other outcomes.',
    );
  },
};

/** The artifacts that qualify for this run, and why each other one does not. */
export function checkGateArtifacts(
  documents: Documents,
  run: RunManifest,
  limits: ArtifactLimits = {},
): { accepted: Documents; problems: string[] } {
  const accepted: Documents = {};
  const problems: string[] = [];
  for (const flag of ARTIFACT_FLAGS.filter((name) => documents[name] !== undefined)) {
    const problem = attempt(() => {
      checkShape(documents[flag], flag);
      CHECKS[flag](documents[flag], run, limits, accepted);
    });
    if (problem instanceof GatewrightError) problems.push(problem.message);
    else accepted[flag] = documents[flag];
  }
  return { accepted, problems };
}
