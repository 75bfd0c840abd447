import * as z from 'zod';
import { countSchema, digestSchema } from '../core/schema.js';

/** The workspace, source and policy that a record speaks of. */
export const contextSchema = z.strictObject({
  workspaceId: z.string(),
  sourceState: digestSchema,
  dirty: z.boolean(),
  head: z.string().nullable(),
  trusted: z.string().nullable(),
  base: z.string().nullable(),
  policyDigest: digestSchema.nullable(),
  /** Covers the parts of the policy, other than floors, that decide a verdict. */
  rulesDigest: digestSchema,
});

export type RecordContext = z.infer<typeof contextSchema>;

export const judgedChangeSchema = z.strictObject({
  branch: z.string().nullable(),
  /** How many paths differ from the base, and the first of them. */
  count: countSchema,
  paths: z.array(z.string()),
});

export type JudgedChange = z.infer<typeof judgedChangeSchema>;

/** How a person gave an approval: at a prompt, with their own key and `--yes`, in their agent's client, or by a review. */
export const viaSchema = z.enum(['terminal', 'key', 'elicitation', 'review']);

/** What a record keeps of an approval that it relied on. For a review, `keyId` is the login. */
export const usedApprovalSchema = z.strictObject({
  digest: digestSchema,
  keyId: z.string(),
  via: viaSchema.optional(),
});

export type UsedApproval = z.infer<typeof usedApprovalSchema>;
