import type { TestRun } from './test-run.js';
import { loadFailureIn, namesWhere, ranOf, tallyIn, totalOf } from './test-run.js';

/** Runners report an expected failure that unexpectedly passed as a failure, in words like these. */
const EXPECTED_TO_FAIL = /expect(ed)? (test )?to fail|supposed to fail|XPASS/i;

export interface ProofTrials {
  own: TestRun;
  control: TestRun;
  base: TestRun;
  /** The change's tests on the base's source. */
  before: TestRun;
  flaky: ReadonlySet<string>;
}

/** The tests that pass with the change and do not pass without it. Those that really ran and failed come first. */
export function provingTests({ own, control, base, before, flaky }: ProofTrials): string[] {
  const passing = namesWhere(
    own,
    ({ passed, flaky: retried }, name) =>
      passed > 0 && !retried && tallyIn(control, name).passed >= passed && !flaky.has(name),
  );
  const failing = passing.filter((name) => {
    const { failed, failure } = tallyIn(before, name);
    return failed > tallyIn(own, name).failed && !EXPECTED_TO_FAIL.test(failure?.message ?? '');
  });
  if (failing.length > 0) return failing;
  const unrun = passing.filter((name) => {
    const tally = tallyIn(before, name);
    return ranOf(tally) + tally.skipped < tallyIn(own, name).passed;
  });
  // One file that does not load can stop a whole run. The tests that the base passes are then no proof, unless there
  // is no other: a test that was edited to use a new name is among them.
  const fresh = unrun.filter((name) => tallyIn(base, name).passed < tallyIn(own, name).passed);
  return fresh.length > 0 || !loadFailureIn(before) ? fresh : unrun;
}

/** A probe that stops the tests from loading or compiling shows nothing. One that never ends was noticed. */
export function probeOutcome(
  control: TestRun,
  probed: TestRun,
  flaky: ReadonlySet<string>,
): 'noticed' | 'survived' | 'void' {
  const noticing = namesWhere(probed, ({ failed, failure }, name) => {
    const usual = tallyIn(control, name);
    return failed > usual.failed && usual.passed > 0 && !failure?.isSuite && !flaky.has(name);
  });
  if (noticing.length > 0 || probed.timedOut) return 'noticed';
  if (probed.fault !== undefined && control.fault === undefined) return 'void';
  return totalOf(probed, 'passed') < totalOf(control, 'passed') &&
    totalOf(probed, 'failed') > totalOf(control, 'failed')
    ? 'void'
    : 'survived';
}

/** What a run with hidden tests has beyond the same run without them. Tests that did not load have failed. */
export function hiddenCounts(without: TestRun, withHidden: TestRun): { failed: number; total: number } {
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
