import * as z from 'zod';
import { countSchema, digestSchema, instantSchema, pinSchema } from '../core/schema.js';
import { pathDomainSchema, privacySchema } from '../policy/sensitivity.js';
import { sensitivityPlanSchema } from './plan.js';

const keyedDigest = z.string().regex(/^hmac-sha256:[0-9a-f]{64}$/);
const keyedPin = pinSchema.extend({ digest: keyedDigest });
const spend = z.strictObject({ backendCalls: countSchema, tokens: z.number().min(0), costMicros: countSchema });
const warnings = z.array(z.string());
const planned = sensitivityPlanSchema.shape;

const rowSchema = z.strictObject({
  variantId: z.string(),
  kind: z.enum(['variant', 'unchanged-control', 'baseline-stability']),
  inference: z.enum(['reused-stored-evidence', 'new-invocation', 'deduplicated-control', 'unreplayable']),
  changes: z.array(
    z.strictObject({
      path: z.string(),
      valueDigest: keyedDigest,
      sensitivity: pathDomainSchema.shape.sensitivity.optional(),
    }),
  ),
  sourceReceipt: pinSchema,
  counterfactualReceipt: keyedPin.nullable(),
  freshInvocationId: z.string().nullable(),
  resultDigest: keyedDigest,
  /** Null for an unreplayable row, which makes no claim either way. */
  deltas: z
    .strictObject({
      outcomeChanged: z.boolean(),
      acceptanceChanged: z.boolean(),
      ruleChanged: z.boolean(),
      firstChangedRule: z.string().nullable(),
      distributionDistanceBps: countSchema.nullable(),
      status: z.string(),
      reason: z.string(),
    })
    .nullable(),
  resourceUse: spend,
  warnings,
});

export const sensitivityReportSchema = z.strictObject({
  schemaVersion: z.literal('decision-sensitivity-report/v1'),
  id: z.string(),
  plan: keyedPin,
  tenantId: planned.tenantId,
  workspaceId: planned.workspaceId,
  projectId: planned.projectId,
  sourceSubject: planned.sourceSubject,
  analysisKind: planned.analysisKind,
  actionAuthorization: z.literal('not-authorized'),
  semantics: z.literal('associative-sensitivity-not-causal'),
  status: z.enum(['completed', 'partial', 'budget-exhausted', 'failed', 'rejected']),
  generatedAt: instantSchema,
  privacy: privacySchema.pick({ redaction: true, summaryPrecisionBps: true }),
  retention: planned.retention,
  budget: spend.extend({ maxVariants: countSchema, processedVariants: countSchema, exhausted: z.boolean() }),
  baseline: z.strictObject({
    resultRef: pinSchema,
    outcomeDigest: keyedDigest,
    status: z.string(),
    reason: z.string(),
  }),
  rows: z.array(rowSchema),
  summary: z.strictObject({
    totalRows: countSchema,
    changedOutcomes: countSchema,
    changedAcceptance: countSchema,
    changedRules: countSchema,
    minimumThresholdChangeBps: z.number().nullable(),
  }),
  warnings,
  digest: digestSchema,
});

export type SensitivityReport = z.infer<typeof sensitivityReportSchema>;
