import { asData } from '../core/text.js';
import { steadyMessage } from '../evidence/noise.js';
import type { TestRun } from '../evidence/test-run.js';
import { isExitTest, loadFailureIn, namesWhere, ranOf, tallyIn } from '../evidence/test-run.js';
import { digestOf } from '../integrity/digest.js';
import type { Item } from '../verdict/details.js';
import type { QuestionCode } from '../verdict/rules/experiments.js';

// What a person is asked, given how the base's tests did in each tree.

export interface BaseTrials {
  base: TestRun;
  /** The base's tests on the change's source. */
  baseTests: TestRun;
  own: TestRun;
  /** The base has a file of tests. Without one, a runner's complaint that it found none is no failure. */
  baseHasTests: boolean;
  /** The change removes an outright skip, so a skipped test that is gone may never have run anywhere. */
  dropsSkips: boolean;
  /** Names that are left out: flaky tests, and those that cannot run in a scratch tree. */
  leftOut: ReadonlySet<string>;
  /** What the change has made of the test that failed at a place. */
  editedBody(place: string | undefined): string;
  /** Digests that bind an approval: of the base's test side, and of what the change did to it. */
  versions: { baseTests: string; edits: string };
}

export type Questions = Record<QuestionCode, Item[]>;

const WHOLE_SUITE = '(the whole suite)';

const versionOf = (message: string, ...more: (string | number)[]) => digestOf([steadyMessage(message), ...more]);

/**
 * A test's own failure, with what the change made of that test, names the behaviour that changed, so an approval of it
 * survives other edits. A test that never ran names none, and nor does a command's exit, so that approval is also bound to the edits of the base's tests.
 */
function failureItem(name: string, { baseTests, versions, editedBody }: BaseTrials): Item {
  const { failure, failed, skipped } = tallyIn(baseTests, name);
  if (failure && !failure.isSuite)
    return {
      name,
      place: failure.place,
      version:
        isExitTest(name) || failure.isPrinted
          ? versionOf('', versions.edits)
          : versionOf(failure.message, failed, editedBody(failure.place)),
      text: `It now fails: ${asData(failure.message)}`,
      ...(failure.lines && { diff: failure.lines }),
    };
  const cause = skipped > 0 ? undefined : (failure ?? loadFailureIn(baseTests));
  const text = cause
    ? `Its suite does not load on the new code: ${asData(cause.message)}`
    : `On the new code it ${skipped > 0 ? 'is skipped' : 'does not run'}.`;
  return { name, place: cause?.place, version: versionOf('', versions.edits), text };
}

function codeFor(name: string, { base, baseTests, own }: BaseTrials): QuestionCode | undefined {
  const before = tallyIn(base, name);
  const unedited = tallyIn(baseTests, name);
  const now = tallyIn(own, name);
  // What fails in the change's own run is a plain failure, and no question.
  if (before.passed - unedited.passed > Math.max(0, now.failed - before.failed)) return 'expectation-changed';
  if (unedited.failed > now.failed) return before.failed > 0 ? 'test-rewritten' : 'expectation-changed';
  if (before.passed <= ranOf(now) - Math.min(before.failed, now.failed)) return undefined;
  return now.skipped > before.skipped ? 'base-test-skipped' : 'base-test-missing';
}

/** Compares what the base's tests did on the base, what they do on the new code, and what the change's own tests do. */
export function questionsIn(trials: BaseTrials): { questions: Questions; renamed: string[] } {
  const { base, baseTests, own, leftOut, versions } = trials;
  const questions: Questions = {
    'expectation-changed': [],
    'test-rewritten': [],
    'base-test-skipped': [],
    'base-test-missing': [],
  };
  // A suite that newly fails to load is asked about through the tests that it stands for, if any are known.
  const anyUnrun = namesWhere(base, ({ passed }, name) => passed > 0 && !baseTests.tests.has(name)).length > 0;
  const newlyFailing = namesWhere(
    baseTests,
    ({ failure }, name) => failure && !base.tests.has(name) && !(failure.isSuite && anyUnrun),
  );
  for (const name of [...base.tests.keys(), ...newlyFailing].filter((one) => !leftOut.has(one))) {
    const code = codeFor(name, trials);
    if (code === 'expectation-changed' || code === 'test-rewritten') questions[code].push(failureItem(name, trials));
    else if (code) questions[code].push({ name, version: versions.baseTests });
  }
  if (
    trials.baseHasTests &&
    base.tests.size === 0 &&
    base.fault !== undefined &&
    baseTests.fault !== undefined &&
    baseTests.tests.size === 0
  )
    questions['test-rewritten'].push(failureItem(WHOLE_SUITE, trials));

  const passedIn = (run: TestRun) =>
    [...run.tests].reduce((sum, [name, { passed }]) => sum + (leftOut.has(name) ? 0 : passed), 0);
  const gone = questions['base-test-missing'];
  const isFewer = passedIn(own) < passedIn(base);
  // A test that skips itself here, as for want of a database, runs elsewhere.
  const skippedAndGone = namesWhere(
    base,
    ({ passed, skipped }, name) => passed === 0 && skipped > 0 && !own.tests.has(name),
  );
  const newlySkipped = namesWhere(own, ({ skipped }, name) => skipped > 0 && !base.tests.has(name));
  const unseen = trials.dropsSkips || skippedAndGone.length <= newlySkipped.length ? [] : skippedAndGone;
  const missing = [...(isFewer ? gone : []), ...unseen.map((name) => ({ name, version: versions.baseTests }))];
  return {
    questions: { ...questions, 'base-test-missing': missing },
    renamed: isFewer ? [] : gone.map(({ name }) => name),
  };
}
