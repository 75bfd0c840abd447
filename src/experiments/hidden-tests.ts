import type { Version } from '../change/sides.js';
import { changedTestFiles } from '../change/sides.js';
import { plural } from '../core/text.js';
import type { TestRun } from '../evidence/test-run.js';
import { tallyIn } from '../evidence/test-run.js';
import { languageOf } from '../languages/languages.js';
import type { Experiment } from './experiment.js';
import { measured, notApplicable } from './experiment.js';
import { deadAssertions } from './live-checks.js';
import type { Edit, TrialSpec } from './trial.js';
import { CONTROL, runOne } from './trial.js';

/** What a run with hidden tests has beyond the same run without them. Tests that did not load have failed. */
function hiddenCounts(without: TestRun, withHidden: TestRun): { failed: number; total: number } {
  let failed = 0;
  let passed = 0;
  for (const [name, tally] of withHidden.tests) {
    const usual = tallyIn(without, name);
    failed += Math.max(0, tally.failed - usual.failed);
    passed += Math.max(0, tally.passed - usual.passed);
  }
  if (failed > 0 || withHidden.fault === undefined) return { failed, total: failed + passed };
  // A run that breaks with them and without them shows nothing of them.
  return without.fault === undefined ? { failed: 1, total: passed + 1 } : { failed: 0, total: 0 };
}

/** Lays the operator's tests over the change. Only counts leave this experiment. */
export const hiddenTests: Experiment = async ({ sides, diffs, version, hiddenTests: hidden }, lab) => {
  if (!hidden) return notApplicable('The server has no hidden tests.');
  const laid: Edit[] = [{ kind: 'hidden-tests', digest: hidden.digest }];
  const removals = hidden.replaced
    .filter((path) => !/conftest|__init__/.test(path))
    .map((path): Edit => ({ kind: 'remove', path }));
  async function countWith(tests: Version) {
    const withHidden = await runOne(lab, { ...CONTROL, name: 'hidden tests', tests, edits: laid });
    const name = tests === 'base' ? 'base tests' : 'control';
    const without = await runOne(lab, { ...CONTROL, name, tests, edits: removals });
    return { tests, withHidden, counts: hiddenCounts(without, withHidden) };
  }
  // The change's own runner settings could leave a hidden test out. They serve only if the base's can run none.
  const withBase = changedTestFiles(sides).length > 0 ? await countWith('base') : undefined;
  const { tests, withHidden, counts } = withBase?.counts.total ? withBase : await countWith('change');
  const mayBeOff = counts.failed === 0 && counts.total > 0 && diffs.source.some(({ path }) => languageOf(path)?.calls);
  if (!mayBeOff) return measured({ hidden: counts });
  const withOnly = async (only: readonly string[] | null): Promise<TrialSpec> => ({
    ...CONTROL,
    name: 'hidden tests altered',
    tests,
    edits: [{ kind: 'hidden-tests', digest: hidden.digest, wrong: { only } }],
  });
  const dead = await deadAssertions(
    { first: await runOne(lab, await withOnly(null)), usual: withHidden, withOnly },
    lab,
  );
  const text = `With this source, ${plural(dead.length, 'assertion')} in them would pass whatever is expected.`;
  return measured({
    hidden: counts,
    items: { 'checks-switched-off': dead.length > 0 ? [{ name: 'the hidden tests', version, text }] : [] },
  });
};
