import * as z from 'zod';
import { checkShape, PROTOTYPE_KEYS } from '../core/json.js';
import { LIMITS } from '../core/limits.js';
import {
  digestSchema,
  instantSchema,
  outcomeSchema,
  parseAs,
  pinSchema,
  uniqueList,
  versionSchema,
} from '../core/schema.js';
import { API_VERSION, metadataSchema, sliceSchema } from './pack.js';

export const packPinSchema = pinSchema.extend({ resolvedDigest: digestSchema });

export const providerPinSchema = z.strictObject({
  id: z.string().min(1),
  version: versionSchema,
  sourceDigest: digestSchema,
  codeDigest: digestSchema.optional(),
  recordsDigest: digestSchema.optional(),
});

const referenceSchema = z.discriminatedUnion('kind', [
  z.strictObject({ name: z.string().min(1), kind: z.enum(['always-review', 'always-predict']) }),
  z.strictObject({ name: z.string().min(1), kind: z.literal('pinned-baseline'), baseline: pinSchema }),
]);

export const gateBindingSchema = z.strictObject({
  apiVersion: z.literal(API_VERSION),
  kind: z.literal('GateBinding'),
  metadata: metadataSchema,
  spec: z.strictObject({
    packs: z.array(packPinSchema).min(1).max(256),
    parameters: z.record(z.string(), z.number()),
    slices: uniqueList(sliceSchema).min(1).max(LIMITS.slices),
    sliceGroups: z.record(z.string(), z.array(sliceSchema)).optional(),
    references: z.array(referenceSchema),
    metricProviders: z.array(providerPinSchema),
    ceiling: outcomeSchema.optional(),
    registeredAt: instantSchema,
    frozenAt: instantSchema,
    holdoutAccessedAt: instantSchema.nullable().optional(),
    splitDigest: digestSchema.optional(),
    corpusDigest: digestSchema.optional(),
    goldDigest: digestSchema.optional(),
  }),
});

export type GateBinding = z.infer<typeof gateBindingSchema>;
export type ProviderPin = z.infer<typeof providerPinSchema>;

export function parseGateBinding(document: unknown, where = 'The binding'): GateBinding {
  checkShape(document, where, PROTOTYPE_KEYS);
  return parseAs(gateBindingSchema, document, 'binding-invalid', where);
}

/** Whether the binding declares held-out data, which it must be frozen before. */
export const hasSplit = ({ spec }: GateBinding): boolean =>
  Boolean(spec.splitDigest ?? spec.corpusDigest ?? spec.goldDigest);
