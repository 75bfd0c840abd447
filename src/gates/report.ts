import * as z from 'zod';
import { digestSchema, instantSchema, outcomeSchema, pinSchema } from '../core/schema.js';
import { packPinSchema, providerPinSchema } from '../packs/binding.js';
import { API_VERSION, metadataSchema } from '../packs/pack.js';
import { holdoutSchema } from './holdout.js';

export const gateRowSchema = z.strictObject({
  gateId: z.string(),
  kind: z.string(),
  scope: z.strictObject({ mode: z.string(), slices: z.array(z.string()).optional() }),
  slice: z.string().nullable(),
  n: z.number().nullable(),
  events: z.number().nullable().optional(),
  statistic: z
    .strictObject({
      method: z.string(),
      levelBps: z.number().optional(),
      lowerBps: z.number().optional(),
      upperBps: z.number().optional(),
      estimateBps: z.number().optional(),
    })
    .optional(),
  threshold: z
    .strictObject({
      op: z.enum(['lte', 'gte']),
      value: z.number().optional(),
      param: z.string().optional(),
      resolved: z.number(),
    })
    .optional(),
  status: z.enum(['pass', 'fail', 'insufficient']),
  outcome: outcomeSchema,
  reasons: z.array(z.string()).min(1),
});

export const gateReportSchema = z.strictObject({
  apiVersion: z.literal(API_VERSION),
  kind: z.literal('GateReport'),
  metadata: metadataSchema,
  binding: pinSchema,
  packs: z.array(packPinSchema),
  metricProviders: z.array(providerPinSchema),
  metricsDigest: digestSchema,
  floors: z.discriminatedUnion('mode', [
    z.strictObject({ mode: z.literal('applied'), digest: digestSchema }),
    z.strictObject({ mode: z.literal('opt-out') }),
  ]),
  holdout: holdoutSchema,
  gateEvidence: z.array(gateRowSchema),
  references: z.array(z.strictObject({ name: z.string(), kind: z.string(), observed: z.boolean() })),
  upstream: z.strictObject({ decision: outcomeSchema, reasons: z.array(z.string()), digest: digestSchema }).nullable(),
  ceilings: z.strictObject({
    packOutcome: outcomeSchema,
    upstreamCeiling: outcomeSchema,
    bindingCeiling: outcomeSchema,
  }),
  decision: outcomeSchema,
  evaluatedAt: instantSchema,
  attestation: z.literal('offline-cli').optional(),
  digest: digestSchema,
});

export type GateRow = z.infer<typeof gateRowSchema>;
export type GateReport = z.infer<typeof gateReportSchema>;

/** A row's reason codes without the gate id before each. */
export const reasonsOf = (row: GateRow): string[] => row.reasons.map((reason) => reason.slice(row.gateId.length + 1));
