import * as z from 'zod';
import { countSchema, digestSchema, uniqueList } from '../core/schema.js';

// The fields that our packages share with the original's.

export const id = z
  .string()
  .regex(/^[\p{L}\p{N}][\p{L}\p{N}._:@/+#-]{0,511}$/u, 'expected an id: letters, digits and ._:@/+#-');
export const text = z
  .string()
  .max(16_384)
  .regex(/\S/, 'expected some text')
  .regex(/^[\P{Cc}\t\r\n]*$/u, 'control characters are not allowed');
export const ids = uniqueList(id);
export const positive = z.int().min(1);
const artifacts = z.array(z.strictObject({ artifactId: id, digest: digestSchema }));

export const requirementFields = {
  priority: z.enum(['must', 'should', 'could']),
  assumptionState: z.literal('closed', 'settle open assumptions before sealing'),
  independentTest: text,
  artifactDigest: digestSchema,
};

export const taskFields = {
  sequence: positive,
  componentRefs: z.array(text),
  risk: z.enum(['low', 'medium', 'high', 'critical']),
  expectedCommit: text,
};

export const contractFields = {
  packageVersion: positive,
  createdByRunId: id,
  createdAt: z.iso.datetime(),
  projectIds: ids,
  requiredCapabilities: ids,
  approvalRequirements: ids,
  executionContractDigest: digestSchema,
  policyBundleDigest: digestSchema.optional(),
  decisions: artifacts,
  contextRecipes: artifacts,
  discoveryEvidence: artifacts,
  dataPolicies: artifacts,
  seedSpecifications: artifacts,
  roleRequirements: z.array(
    z.strictObject({
      role: id,
      capabilities: ids,
      minimumContextTokens: positive,
      reasoning: z.enum(['medium', 'high', 'xhigh']),
    }),
  ),
  gates: z.array(z.strictObject({ gateId: id, command: text, evidenceRequired: z.boolean() })),
  workClaimRequirement: z.strictObject({ scopeDigest: digestSchema, mode: z.enum(['exclusive', 'advisory']) }),
  budgets: z.strictObject({ maximumCostUsd: z.number().min(0), maximumTokens: positive, maximumDurationMs: positive }),
  onGateFailure: z
    .strictObject({ maxAttempts: positive.max(5), feedbackToDriver: z.boolean(), escalateAfter: positive })
    .refine(({ maxAttempts, escalateAfter }) => escalateAfter <= maxAttempts, 'escalateAfter exceeds maxAttempts')
    .optional(),
  probeEvidence: z
    .array(
      z
        .strictObject({
          resultDigest: digestSchema,
          schemaIdentityDigest: digestSchema,
          registrationDigest: digestSchema,
          queryFingerprint: digestSchema,
          producingRunId: id,
          protectedResultRef: id,
          classification: z.enum(['public', 'internal', 'confidential', 'restricted']),
          redactionApplied: z.boolean(),
          sanitizedClaimCount: countSchema,
        })
        .refine(
          (probe) => probe.redactionApplied || probe.classification === 'public',
          'only public evidence may be unredacted',
        ),
    )
    .min(1)
    .optional(),
  completionCriteria: z.array(
    z.strictObject({ criterionId: id, requirementIds: ids.min(1), verificationRefs: ids.min(1) }),
  ),
  canonicalLocation: z.strictObject({
    gitOwnerId: digestSchema,
    logicalPath: text.refine(
      (path) => !path.includes('\\') && path.split('/').every((part) => part !== '' && part !== '..'),
      'expected a relative path',
    ),
  }),
};

export const completionSchema = z.strictObject({
  taskId: id,
  result: z.literal('passed'),
  evidenceDigest: digestSchema,
  sourceStateDigest: digestSchema,
});
