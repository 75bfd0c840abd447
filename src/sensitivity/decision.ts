import * as z from 'zod';
import { pinSchema } from '../core/schema.js';
import { metadataSchema } from '../packs/pack.js';
import { pointerSchema, predicateSchema } from '../packs/predicate.js';

export const anyValue = z.unknown().refine((value) => value !== undefined, 'expected a value');
const bps = z.int().min(0).max(10_000);
const name = z.string().min(1);

const documentOf = <Kind extends string, Spec extends z.ZodType>(kind: Kind, spec: Spec) =>
  z.strictObject({
    apiVersion: z.enum(['decision.aiwg.io/v1alpha1', 'decision.aiwg.io/v1alpha2']),
    kind: z.literal(kind),
    metadata: metadataSchema,
    spec,
  });

export const rulesetSchema = documentOf(
  'DecisionRuleset',
  z.strictObject({
    purpose: z.string(),
    inputSchema: z.looseObject({}),
    evaluations: z.array(z.strictObject({ alias: name, decision: pinSchema, inputPointer: pointerSchema })),
    rules: z.array(z.strictObject({ id: name, priority: z.int(), when: predicateSchema, outcome: anyValue })).min(1),
    composition: z.enum([
      'first-match',
      'unique',
      'any',
      'collect',
      'collect-sum',
      'collect-min',
      'collect-max',
      'collect-count',
    ]),
    conflict: z.enum(['error', 'review']),
    defaultOutcome: anyValue,
    failureOutcome: anyValue,
    outputSchema: z.looseObject({}),
  }),
);

export const primitiveSchema = z.enum(['choice', 'ordinal-score', 'truth-probability']);
const metric = z.enum([
  'yes-probability',
  'calibrated-risk',
  'native-confidence',
  'concentration',
  'selected-probability',
  'top-two-margin',
  'entropy',
  'expected-score',
  'dispersion',
]);
const route = z.discriminatedUnion('disposition', [
  z.strictObject({ disposition: z.enum(['act', 'review', 'reject']) }),
  z.strictObject({ disposition: z.literal('fallback'), fallbackTarget: z.union([z.string(), z.number()]) }),
]);
const condition = z.discriminatedUnion('op', [
  z.strictObject({ metric, op: z.enum(['lt', 'lte', 'gt', 'gte']), thresholdBps: bps }),
  z.strictObject({ metric, op: z.enum(['between', 'outside']), minimumBps: bps, maximumBps: bps }),
]);

const acceptanceSchema = z.discriminatedUnion('mode', [
  z.strictObject({ mode: z.literal('typed-value') }),
  z.strictObject({ mode: z.literal('confidence-threshold'), profile: name, minimumBps: bps }),
  z.strictObject({
    mode: z.literal('primitive-policy'),
    version: name,
    compatibleUncertaintyProfiles: z.array(name).min(1),
    precedence: z.literal('first-match'),
    calibration: z.enum(['advisory', 'required']),
    rules: z.array(z.strictObject({ id: name, primitive: primitiveSchema, all: z.array(condition).min(1), route })),
    defaultRoute: route,
    missingEvidenceRoute: route,
    invalidEvidenceRoute: route,
    tieRoute: route,
    requiredOptions: z.array(name).optional(),
  }),
]);

const targetSchema = z
  .strictObject({
    adapter: name,
    adapterVersion: name,
    model: name,
    requiredCapabilities: z.array(z.string()),
    acceptance: acceptanceSchema,
    timeoutMs: z.int().min(1),
    retry: z
      .strictObject({ maxRetries: z.int().min(0).max(10), initialDelayMs: z.int().min(0), maxDelayMs: z.int().min(0) })
      .refine((retry) => retry.initialDelayMs <= retry.maxDelayMs, 'initialDelayMs exceeds maxDelayMs'),
    credentialRef: name.optional(),
    subagent: pinSchema.optional(),
  })
  .refine(
    ({ adapter, credentialRef, subagent }) =>
      !(credentialRef && subagent) && (adapter !== 'jev' || credentialRef) && (adapter !== 'llm-subagent' || subagent),
    'jev needs credentialRef and llm-subagent needs subagent, never both',
  );

const fallbackReason = z.enum([
  'unsupported-capability',
  'executor-unavailable',
  'invalid-output',
  'low-confidence',
  'missing-confidence',
  'confidence-profile-mismatch',
  'insufficient-information',
  'timeout',
  'network-transient',
  'rate-limited',
  'overloaded',
  'service-error',
  'authentication',
  'invalid-request',
]);

export const decisionBindingSchema = documentOf(
  'DecisionBinding',
  z.strictObject({
    ruleset: pinSchema,
    totalTimeoutMs: z.int().min(1),
    maxAttempts: z.int().min(1).max(100),
    concurrency: z.int().min(1).max(100),
    evaluations: z.record(
      name,
      z.strictObject({ targets: z.array(targetSchema).min(1), fallbackOn: z.array(fallbackReason) }),
    ),
  }),
);

const amount = z.number().min(0).nullable();
export const usageSchema = z.looseObject({ inputTokens: amount, outputTokens: amount, costUsd: amount });
const lineage = { ruleset: pinSchema, binding: pinSchema, runId: z.string(), invocationId: z.string() };

// Results stay open: later versions add members that replay does not read.
const decisionResultSchema = documentOf(
  'DecisionResult',
  z.looseObject({
    ...lineage,
    decision: pinSchema,
    alias: name,
    status: z.enum(['success', 'abstained', 'error', 'unsupported', 'cancelled']),
    value: z.unknown().optional(),
    reason: z.string(),
    uncertainty: z
      .looseObject({
        profile: z.string().nullable(),
        confidence: z.number().nullable(),
        distribution: z.record(z.string(), z.number()).nullable(),
        calibratedRisk: z.looseObject({ value: z.number(), calibrationRef: z.string() }).optional(),
      })
      .nullable(),
    attempts: z.array(
      z.looseObject({
        adapter: z.string(),
        adapterVersion: z.string(),
        requestedModel: z.string(),
        status: z.string(),
        reason: z.string(),
        usage: usageSchema,
      }),
    ),
    acceptance: z
      .looseObject({
        disposition: z.string(),
        reason: z.string(),
        values: z.record(z.string(), z.looseObject({ value: z.number() })),
      })
      .optional(),
  }),
);

export const rulesetResultSchema = documentOf(
  'RulesetResult',
  z.looseObject({
    ...lineage,
    status: z.enum(['completed', 'defaulted', 'review', 'error', 'cancelled']),
    reason: z.string(),
    outcome: z.unknown().optional(),
    matchedRules: z.array(z.string()),
    evaluations: z.record(z.string(), decisionResultSchema),
  }),
);

export type Ruleset = z.infer<typeof rulesetSchema>;
export type DecisionBinding = z.infer<typeof decisionBindingSchema>;
export type RulesetResult = z.infer<typeof rulesetResultSchema>;
export type DecisionOutput = z.infer<typeof decisionResultSchema>['spec'];
export type Acceptance = z.infer<typeof acceptanceSchema>;
export type Target = z.infer<typeof targetSchema>;
export type Primitive = z.infer<typeof primitiveSchema>;
