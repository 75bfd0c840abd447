import * as z from 'zod';
import { digestSchema } from '../core/schema.js';
import { canonicalJson } from '../integrity/digest.js';

/** One exact thing that a person can accept: a path with its content before and after, an item id, a report. */
export const grantSchema = z.strictObject({ code: z.string(), name: z.string(), version: z.string().optional() });
export type Grant = z.infer<typeof grantSchema>;

export const grantKey = (grant: Grant): string => canonicalJson(grant);

/** Something the server observed, outside the gates, that keeps a decision from PROMOTE. */
export const findingSchema = z.strictObject({
  code: z.string(),
  outcome: z.enum(['HOLD', 'ROLLBACK']),
  message: z.string(),
  remedy: z.string(),
  needsHuman: z.boolean(),
  grants: z.array(grantSchema).optional(),
  /** Item ids stay out of signed records. This is the digest of their grants, which the local store keeps. */
  itemsDigest: digestSchema.optional(),
});

export type Finding = z.infer<typeof findingSchema>;

export const hold = (code: string, message: string, remedy: string): Finding => ({
  code,
  outcome: 'HOLD',
  message,
  remedy,
  needsHuman: false,
});
