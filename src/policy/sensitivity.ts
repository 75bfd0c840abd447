import * as z from 'zod';
import { countSchema, instantSchema } from '../core/schema.js';
import { pointerSchema } from '../packs/predicate.js';

export const nameSchema = z
  .string()
  .regex(/^[A-Za-z0-9][\w.:/-]{0,159}$/, 'expected up to 160 letters, digits and ._:/-');

export const pathDomainSchema = z.strictObject({
  path: pointerSchema,
  values: z.array(z.unknown()).min(1).max(32),
  sensitivity: z.enum(['public', 'internal', 'confidential', 'restricted']),
});

export const budgetsSchema = z.strictObject({
  maxVariants: z.int().min(1).max(128),
  maxBackendCalls: countSchema.max(512),
  maxTokens: countSchema,
  maxCostMicros: countSchema,
  concurrency: z.int().min(1).max(16),
  deadlineMs: z.int().min(1).max(3_600_000),
});

export const privacySchema = z.strictObject({
  egress: z.enum(['metadata-only', 'no-external-egress']),
  redaction: z.enum(['hash-values', 'opaque-ids']),
  summaryPrecisionBps: z.int().min(1).max(10_000),
  differencing: z.enum(['deny', 'coarsen']),
});

export const queryLimitsSchema = z.strictObject({
  maxPerPrincipalSubjectPath: z.int().min(1).max(128),
  maxReportsPerWindow: z.int().min(1).max(128),
  prohibitMembershipQueries: z.boolean(),
});

/** The policy's `sensitivity` section. A plan may only narrow it. */
export const sensitivityPolicySchema = z.strictObject({
  pathDomains: z
    .array(pathDomainSchema.partial({ sensitivity: true }))
    .min(1)
    .max(64),
  /** The policy command that decides again, for input-reevaluation. */
  evaluator: z.string().optional(),
  tenantId: nameSchema.optional(),
  projectId: nameSchema.optional(),
  principalId: nameSchema.optional(),
  authorization: z
    .strictObject({
      authorizedLabels: z.array(z.string()),
      authorizedActions: z.array(z.string()),
      expiresAt: instantSchema,
    })
    .partial()
    .optional(),
  budgets: budgetsSchema.partial().optional(),
  privacy: privacySchema.pick({ summaryPrecisionBps: true, differencing: true }).partial().optional(),
  probeControl: queryLimitsSchema
    .extend({ windowSeconds: z.int().min(1) })
    .partial()
    .optional(),
});

export type SensitivityPolicy = z.infer<typeof sensitivityPolicySchema>;
