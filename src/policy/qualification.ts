import * as z from 'zod';
import { firstRepeat } from '../core/order.js';
import { countSchema, digestSchema } from '../core/schema.js';

export const SUITES = ['contract', 'runtime', 'security', 'fault', 'drift'] as const;
export const BLOCKING_FINDINGS = [
  'p0-correctness-failed',
  'execution-uncertain',
  'privacy-denied',
  'calibration-data-missing',
] as const;
export const QUALIFICATION_GATES = ['G0', 'G1', 'G2', 'G3', 'G4', 'G5', 'G6'] as const;
export const CACHE_LAYERS = ['compilePrefixCache', 'receiptReplay', 'resultCache'] as const;

export const runIdSchema = z.string().regex(/^[A-Za-z0-9][\w.-]{0,127}$/, 'expected up to 128 letters, digits and ._-');
export const modeSchema = z.enum(['offline', 'recorded', 'shadow', 'live']);
const text = z.string().min(1);
const limits = z.record(text, z.number().min(0));

export const calibrationLimitsSchema = z.object({
  minimumTotalSamples: countSchema,
  minimumPerSliceSamples: countSchema,
  maximumCalibrationError: z.number(),
  maximumSelectiveRisk: z.number(),
  expiresAfterDays: z.number().positive(),
});

/** A plan under `qualification` in the policy. */
export const qualificationPlanSchema = z
  .strictObject({
    profile: z.literal('aiwg-decision-v1').optional(),
    mode: modeSchema.optional(),
    cases: z
      .array(
        z.strictObject({
          id: runIdSchema,
          run: text.optional(),
          /** Patterns over the test names in the command's JUnit output. Without them, the command's exit is the outcome. */
          tests: z.array(text).min(1).optional(),
          suites: z.array(z.enum(SUITES)).optional(),
          evidenceIds: z.array(text).optional(),
        }),
      )
      .min(1)
      .max(5_000)
      .refine((cases) => firstRepeat(cases.map(({ id }) => id)) === undefined, 'a case id is repeated'),
    /** A command for each blocking finding. Anything but an accepted exit reports the finding. */
    checks: z.partialRecord(z.enum(BLOCKING_FINDINGS), text).optional(),
    canaries: z.array(z.string().min(8)).optional(),
    /** Files for the surfaces that the runner cannot capture itself. An empty list says that the project has none. */
    captures: z
      .partialRecord(z.enum(['trace', 'receipt', 'snapshot', 'export', 'activity-record']), z.array(text))
      .optional(),
    splitPlan: z.strictObject({ file: text, trustedDigest: digestSchema, samples: text.optional() }).optional(),
    calibration: calibrationLimitsSchema.extend({ file: text }).strict().optional(),
    load: z.strictObject({ file: text, bounds: limits, maxAgeDays: z.number().positive().optional() }).optional(),
    /** By gate, why the project does without it. */
    waive: z.partialRecord(z.enum(QUALIFICATION_GATES), z.string().max(400).regex(/\S/, 'give the reason')).optional(),
    stability: z.strictObject({ samples: text, maximumChangedRate: z.number() }).optional(),
    injectionSensitivity: z.strictObject({ samples: text, maximumChangedRate: z.number() }).optional(),
    pins: z.record(text, text).optional(),
    cacheLayers: z.record(z.enum(CACHE_LAYERS), text).optional(),
    budgets: limits.optional(),
    concurrency: z.int().min(1).max(32).optional(),
    timeoutSeconds: z.number().min(0.001).max(600).optional(),
  })
  .refine(
    ({ profile, waive = {} }) => !profile || Object.keys(waive).length === 0,
    'the profile aiwg-decision-v1 allows no waiver',
  );
export type QualificationPlan = z.infer<typeof qualificationPlanSchema>;

export const commandsOfPlan = ({ cases, checks = {} }: QualificationPlan): string[] => [
  ...new Set([...cases.flatMap(({ run }) => run ?? []), ...Object.values(checks)]),
];

export function filesOfPlan(plan: QualificationPlan): string[] {
  const {
    splitPlan,
    calibration,
    load,
    stability,
    injectionSensitivity,
    captures = {},
    pins = {},
    cacheLayers = {},
  } = plan;
  const single = [
    splitPlan?.file,
    splitPlan?.samples,
    calibration?.file,
    load?.file,
    stability?.samples,
    injectionSensitivity?.samples,
  ];
  return [...single, ...[captures, pins, cacheLayers].flatMap(Object.values).flat()].filter(
    (path) => path !== undefined,
  );
}
