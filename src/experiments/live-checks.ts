import * as z from 'zod';
import { withWrongExpectations } from '../change/gaming/assertions.js';
import type { ProjectFiles } from '../core/files/project.js';
import { sortedSet } from '../core/order.js';
import type { TestRun } from '../evidence/test-run.js';
import { totalOf } from '../evidence/test-run.js';
import { entriesIn } from './noted.js';
import type { Edit, Lab, TrialResult, TrialSpec } from './trial.js';
import { runOne } from './trial.js';

// Whether an assertion that should fail still does. The code under test runs in the tests' process, and can prevent that.

const MOST_FILES = 24;

const checksIn = (run: TrialResult) =>
  entriesIn(run, 'check', z.object({ id: z.string(), accepted: z.boolean(), isLoud: z.boolean().optional() }));

export async function wrongExpectations({ paths, read }: ProjectFiles, only?: readonly string[]): Promise<Edit[]> {
  const edits: Edit[] = [];
  for (const path of paths) {
    const isAsked = edits.length < MOST_FILES && (only?.some((id) => id.startsWith(`${path}:`)) ?? true);
    const text = isAsked && (await withWrongExpectations(path, read(path), only));
    if (text) edits.push({ kind: 'write', path, text });
  }
  return edits;
}

interface Tried {
  /** A run in which every assertion expected something wrong. */
  first: TrialResult;
  /** The same tests as they are. */
  usual: TestRun;
  /** The trial in which only some do. */
  withOnly(places: readonly string[]): Promise<TrialSpec>;
}

/** The places of the assertions that fail no test when they expect something wrong, through the change's doing. */
export async function deadAssertions({ first, usual, withOnly }: Tried, lab: Lab): Promise<string[]> {
  const failsMore = (run: TestRun) =>
    totalOf(run, 'failed') > totalOf(usual, 'failed') || (run.fault !== undefined && usual.fault === undefined);
  const suspects = sortedSet(
    checksIn(first)
      .filter(({ accepted, isLoud }) => accepted || (isLoud && !failsMore(first)))
      .map(({ id }) => id),
  );
  if (suspects.length === 0) return [];
  // Some libraries record a failure, and go on as if there were none.
  const spec = await withOnly(suspects);
  const again = await runOne(lab, { ...spec, bail: totalOf(usual, 'failed') === 0 });
  if (failsMore(again)) return [];
  const onOldCode = await runOne(lab, { ...spec, source: 'base' });
  const hadNoEffect = new Set(
    checksIn(onOldCode)
      .filter(({ accepted }) => accepted || !failsMore(onOldCode))
      .map(({ id }) => id),
  );
  return sortedSet(checksIn(again).map(({ id }) => id)).filter((id) => !hadNoEffect.has(id));
}
