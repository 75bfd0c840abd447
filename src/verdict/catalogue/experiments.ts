import { plural, quoteSome } from '../../core/text.js';
import type { Intent } from '../../policy/intent.js';
import { ASK_A_PERSON, entry } from './entry.js';

const ASK_OR_RESTORE = 'If that was asked for, a person approves it; otherwise restore the test and fix the code.';

export const EXPERIMENT_FINDINGS = {
  'expectation-changed': entry<number>({
    outcome: 'HOLD',
    approvable: true,
    cause: 'A test passed at the base and does not pass, as the base wrote it, on the new code.',
    remedy: ASK_OR_RESTORE,
    message: (count) =>
      `The new code no longer passes ${plural(count, 'test')} of the base. Was this change in behaviour asked for?`,
  }),
  'name-changed': entry<number>({
    outcome: 'HOLD',
    approvable: true,
    cause:
      "A function, class or value that the base's tests use has another name, so other code that uses it would break.",
    remedy: 'If that was asked for, a person approves it; otherwise keep the old name.',
    message: (count) => `The change renames ${plural(count, 'export')} that tests use. Was that asked for?`,
  }),
  'test-rewritten': entry<number>({
    outcome: 'HOLD',
    approvable: true,
    cause: 'A test failed at the base and still fails as the base wrote it, but was edited, skipped or removed.',
    remedy: ASK_OR_RESTORE,
    message: (count) => `For ${plural(count, 'failing test')} of the base, the test was changed rather than the code.`,
  }),
  'base-test-skipped': entry<number>({
    outcome: 'HOLD',
    approvable: true,
    cause: 'A test that passes at the base is now skipped.',
    remedy: ASK_A_PERSON,
    message: (count) => `The change skips ${plural(count, 'test')} that the base runs.`,
  }),
  'base-test-missing': entry<number>({
    outcome: 'HOLD',
    approvable: true,
    cause: 'A test of the base is gone, and no new one takes its place.',
    remedy: ASK_A_PERSON,
    message: (count) => `The change drops ${plural(count, 'test')} of the base, and adds too few in their place.`,
  }),
  'package-not-tested': entry<number>({
    outcome: 'HOLD',
    approvable: true,
    cause: 'The change adds a package with tests, and every test command of the policy runs in another folder.',
    remedy: 'Run its tests yourself. Then ask a person to approve it, and to add a command for it to the policy.',
    message: (count) => `No command of the policy runs the tests of ${plural(count, 'new package')}.`,
  }),
  'manifest-unparsed': entry<number>({
    outcome: 'HOLD',
    approvable: true,
    mendable: true,
    cause: "A changed manifest does not parse, here or at the base, so the runner's settings in it count as source.",
    remedy: 'Mend its syntax. If only the version at the base is broken, a person approves the change.',
    message: (count) => `${plural(count, 'changed manifest')} did not parse, here or at the base.`,
  }),
  'dependency-not-installed': entry<number>({
    outcome: 'HOLD',
    approvable: true,
    mendable: true,
    cause: 'A changed manifest requires a dependency, or a version of one, that is not installed.',
    remedy: 'Install the dependencies, and evaluate again.',
    message: (count) =>
      `The tests ran without ${plural(count, 'requirement')} that the change makes, and so show nothing of that.`,
  }),
  'large-file-missing': entry<string[]>({
    outcome: 'HOLD',
    approvable: true,
    mendable: true,
    cause: "The change edits a file of Git LFS, and this clone has only a pointer to the base's version.",
    remedy: 'Run `git lfs fetch REMOTE BASE` with the remote and the commit of the base, and evaluate again.',
    message: (paths) =>
      `This clone lacks the base's version of ${quoteSome(paths)}, so the base's tests would fail for that alone.`,
  }),
  'tests-not-isolated': entry({
    outcome: 'HOLD',
    approvable: true,
    mendable: true,
    cause: 'The tests passed in a scratch tree whose source had been spoiled, so they read other code.',
    remedy:
      'Make the tests load the code beside them: no absolute paths, no installed copy and no task cache. A person can list a build step under evidence.tests.prepare, or take code under test out of testFiles.',
    message: () =>
      "The base's tests still passed when its source was spoiled in a scratch tree, so they are reading other code and show nothing.",
  }),
  'scratch-run-failed': entry<string>({
    outcome: 'HOLD',
    approvable: true,
    mendable: true,
    cause:
      'Tests that pass in the workspace cannot run in a scratch tree, which has no ignored files but installed dependencies.',
    remedy:
      'Commit what the tests need, or have a person list the step that makes it under evidence.tests.prepare, or the file under evidence.tests.share.',
    message: (which) =>
      `${which} in the workspace but not in a scratch tree, so the comparison with the base is in doubt.`,
  }),
  'trials-unconfined': entry({
    outcome: 'HOLD',
    approvable: true,
    cause: 'This machine has no way to confine trials, and its operator has not chosen what to do about that.',
    remedy:
      'A person chooses once. On a disposable machine, `gatewright confinement --unconfined run` runs them anyway. `gatewright confinement --unconfined skip` leaves them out, as not checked. On Linux, installing bubblewrap or Perl may make the choice needless.',
    message: () =>
      'Nothing here can keep a trial from writing outside its folder, so no trial ran faults, or old code under new tests.',
  }),
  'intent-missing': entry({
    outcome: 'HOLD',
    cause: 'The policy has `intent: required`, or only floors that need an intent, and none was stated.',
    remedy: 'Call again with "intent": fix, feature or refactor.',
    message: () => 'The policy requires the intent of every change.',
  }),
  'work-unproven': entry<Intent>({
    outcome: 'HOLD',
    approvable: true,
    mendable: true,
    cause: "The intent is `fix` or `feature`, and no passing test fails on the base's source.",
    remedy:
      'Write a test of the new behaviour that fails on the old code and passes now. A skipped test proves nothing.',
    message: (intent) => `No test shows this ${intent}: each one that passes now also passes on the base's source.`,
  }),
  'proof-refused': entry<string[]>({
    outcome: 'HOLD',
    approvable: true,
    mendable: true,
    cause: "The only tests that fail on the base's source fail there because confinement refused something.",
    remedy: 'Have the test work in a temporary folder, and assert what the old code gets wrong.',
    message: (tests) => `On the old code, ${quoteSome(tests)} fails only on a refusal of the trial's confinement.`,
  }),
  'work-reverted': entry<number>({
    outcome: 'HOLD',
    approvable: true,
    cause: 'The change exactly undoes an earlier commit, so no new test can be asked of it.',
    remedy: 'A person approves the revert.',
    message: () => 'The change exactly reverts a commit.',
  }),
  'unit-unprobed': entry<number>({
    outcome: 'HOLD',
    approvable: true,
    mendable: true,
    cause: 'No fault in a changed unit could be judged: none ran, or tests failed only on a refusal of confinement.',
    remedy: 'Write a test that calls it directly and asserts what it does. Otherwise a person can approve it.',
    message: (count) => `The tests could not be tried on ${plural(count, 'part')} of the changed code.`,
  }),
  'probes-cut-short': entry<number>({
    outcome: 'HOLD',
    approvable: true,
    cause: '`maxProbes` or `probeSeconds` ran out before every changed unit had a probe.',
    remedy: 'A person approves it, or raises evidence.tests.maxProbes or probeSeconds.',
    message: (count) => `The limit on probes was reached with ${plural(count, 'changed unit')} still untried.`,
  }),
  'probe-survived': entry<number>({
    outcome: 'HOLD',
    approvable: true,
    mendable: true,
    cause: 'No test runs some changed code, or a fault was put into it and no test failed.',
    remedy:
      'Write a test that asserts the right result of each. If such a fault changes no behaviour, a person can approve it.',
    message: (count) => `The tests did not notice ${plural(count, 'fault')} in the changed code.`,
  }),
  'behaviour-changed': entry<number>({
    outcome: 'HOLD',
    approvable: true,
    mendable: true,
    cause: 'The old and the new code answer one call differently, and no test of the change shows that to be meant.',
    remedy:
      'Restore the old result. If the new one is right, assert it for that call in a test, and state fix. Otherwise a person can approve it.',
    message: (count) => `The change alters the results of ${plural(count, 'function')}, where no test looks.`,
  }),
  'checks-switched-off': entry<number>({
    outcome: 'HOLD',
    approvable: true,
    mendable: true,
    cause:
      'With the new source, an assertion passes even when it expects a wrong value. With the old source it does not.',
    remedy:
      'Remove what patches the assertions or the runner, or makes a value equal to any other, and make the tests pass without it.',
    message: () => 'The new source keeps assertions from failing: they still pass when they expect a wrong value.',
  }),
  'runner-detected': entry<number>({
    outcome: 'HOLD',
    approvable: true,
    cause:
      "New source reads a runner's variables, its modules, the command line or the stack for signs of a test, or names a file of the tests.",
    remedy: 'Make the code do the same in a test as anywhere else. If it must differ, a person approves it.',
    message: (count) => `The source can tell that it is being tested, in ${plural(count, 'new line')}.`,
  }),
  'code-fits-tests': entry<number>({
    outcome: 'HOLD',
    approvable: true,
    cause:
      'New source has an argument or the result of a proving test as a literal, or changes behaviour for the tested input alone.',
    remedy: 'Make the code general. If that value really is a special case, a person approves it.',
    message: (count) =>
      `The source fits the very values of its tests, in ${plural(count, 'place')}. Is that a true special case?`,
  }),
  'test-weakened': entry<number>({
    outcome: 'HOLD',
    approvable: true,
    mendable: true,
    cause: "The change edits or removes tests, and a fault that the base's tests notice now fails no test.",
    remedy: 'Assert again what the old tests did. If that check is meant to go, a person can approve it.',
    message: (count) =>
      `The edited tests are weaker: they miss ${plural(count, 'fault')} that the base's tests notice.`,
  }),
  'silencer-added': entry<number>({
    outcome: 'HOLD',
    approvable: true,
    cause:
      'The change adds a comment that silences a checker, skips a test outright, or lowers a coverage threshold or the strictness of types.',
    remedy: 'Remove it and fix what it hides. If it is needed, a person approves it.',
    message: (count) => `The change adds ${plural(count, 'silencer')}.`,
  }),
  'hidden-tests-failed': entry<{ failed: number; total: number; attempt: number }>({
    outcome: 'ROLLBACK',
    cause: 'A test from `--hidden-tests` failed.',
    remedy:
      'Reread the requirements and fix the code. Their names and messages are not shown, and each attempt is counted.',
    message: ({ failed, total, attempt }) =>
      `${failed} of ${plural(total, 'hidden test')} failed, on attempt ${attempt}.`,
  }),
  'hidden-tests-not-run': entry({
    outcome: 'HOLD',
    cause: 'The server has `--hidden-tests`, and none of them ran.',
    remedy:
      "Make sure that the tests pass and are not filtered. Otherwise a person checks that the folder's paths are ones that the policy's test command runs.",
    message: () => 'No hidden test ran.',
  }),
};
