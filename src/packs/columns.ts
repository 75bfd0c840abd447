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
  scoreMin: z.number().optional(),
  lowerIsBetter: z.boolean().optional(),
  repeats: z.enum(['all', 'mean', 'any']).optional(),
  cluster: field,
  /** These three must be as the baseline has them. */
  judge: field,
  scorer: field,
  target: field,
  scoreMax: z.number().optional(),
  prompt: field,
  provider: field,
  filter: field,
  /** The arm of a promptfoo file that is the baseline. */
  baselinePrompt: field,
  baselineProvider: field,
});

export type Columns = z.infer<typeof columnsSchema>;

export const namesBaselineArm = (columns: Columns = {}): boolean =>
  (columns.baselinePrompt ?? columns.baselineProvider) !== undefined;
