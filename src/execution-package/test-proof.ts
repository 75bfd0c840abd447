import * as z from 'zod';
import { sortedSet } from '../core/order.js';
import { countSchema } from '../core/schema.js';
import { plural, quote, quoteSome } from '../core/text.js';

/** What a task's tests showed. */
export const testProofSchema = z.strictObject({
  taskId: z.string(),
  passed: countSchema,
  /** How many of them fail on the source of `base`, and the first of those. Packages of 0.2.0 name none. */
  newlyPassing: z.int().min(1),
  provenBy: z.array(z.string()).optional(),
  base: z.string(),
});
export type TestProof = z.infer<typeof testProofSchema>;

/** The tests of one report that one of a task's globs selects. */
export interface Selection {
  glob: string;
  passed: string[];
  /** They failed, or were skipped. */
  others: string[];
}

export const passedIn = (selections: readonly Selection[]): string[] =>
  sortedSet(selections.flatMap(({ passed }) => passed));

/** Why a report's tests do not complete a task, whatever the base did. */
export function selectionProblem(selections: readonly Selection[]): string | undefined {
  for (const { glob, passed, others } of selections) {
    if (others.length > 0) return `${quoteSome(others)} failed or did not run`;
    if (passed.length === 0) return `no test matching ${quote(glob)} ran. Do the task, with a test of that name`;
  }
  return undefined;
}

/** An earlier proof stands while its tests pass, and none has been lost. */
export function recheckProblem(selections: readonly Selection[], earlier: TestProof | undefined): string | undefined {
  const count = passedIn(selections).length;
  if (!earlier) return 'its tests were never compared with the base';
  return (
    selectionProblem(selections) ??
    (count < earlier.passed ? `it had ${plural(earlier.passed, 'test')}, and has ${count}` : undefined)
  );
}
