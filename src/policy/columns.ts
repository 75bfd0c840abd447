import * as z from 'zod';

const field = z.string().min(1).max(200).optional();

/** How to read eval rows. A field name may be nested, as in `result.ok`. */
export const columnsSchema = z.strictObject({
  id: field,
  slice: field,
  passed: field,
  score: field,
  error: field,
  latencyMs: field,
  costUsd: field,
  passAt: z.number().optional(),
  scoreMax: z.number().positive().optional(),
  prompt: field,
  provider: field,
  filter: field,
});

export type Columns = z.infer<typeof columnsSchema>;
