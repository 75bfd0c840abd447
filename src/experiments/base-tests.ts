import { posix } from 'node:path';
import { isCode, isNamedAsTest } from '../change/code-files.js';
import type { Sides } from '../change/sides.js';
import { changedTestFiles } from '../change/sides.js';
import { skipIn } from '../change/silencers.js';
import { editedBodies, editedTests } from '../change/test-bodies.js';
import { groupBy } from '../core/order.js';
import { quote, quoteSome } from '../core/text.js';
import type { Tally, TestRun } from '../evidence/test-run.js';
import { isExitTest, namesWhere, tallyIn, totalOf } from '../evidence/test-run.js';
import { digestOf } from '../integrity/digest.js';
import { CHANGED_TEST_FILES, MERGED, named, RENAMED, TEST_EDITS } from '../verdict/details.js';
import { QUESTION_CODES } from '../verdict/rules/experiments.js';
import { questionsIn } from './base-questions.js';
import type { Base } from './controls.js';
import { baseOf, controlFailed, mostPassOnlyInWorkspace, passingOnlyInWorkspace } from './controls.js';
import type { Experiment, Question } from './experiment.js';
import { measured, unapproved } from './experiment.js';
import { changedNames } from './following.js';
import { describeDenied } from './needs.js';
import { onNewCode } from './old-tests.js';
import { editsOfTests } from './test-edits.js';
import { STRENGTH_METRIC } from './test-strength.js';
import { CONTROL, runOne } from './trial.js';

const CANNOT_RUN =
  'A person can list the step that makes what they need under evidence.tests.prepare, or the ignored file under evidence.tests.share.';

/** A new file is an edit of the base's tests only if one of theirs is gone, and so may have moved there. */
function digestOfEdits({ tests }: Sides): string {
  const mayHaveMoved = tests.some(({ after }) => after === undefined);
  const edited = tests.filter(({ before }) => mayHaveMoved || before !== undefined);
  return digestOf(edited.map(({ path, after }) => [path, after ?? null]));
}

/** A test may also skip itself, as when it finds no network. */
const doesWorse = (there: Tally, here: Tally) => there.failed > here.failed || there.skipped > here.skipped;

/** Whether the change may have bent a test: its own file changed, or something that any test may rest on was edited. */
function mayBeBent(name: string, control: TestRun, { sides, baseFiles }: Question): boolean {
  const { file, failure } = tallyIn(control, name);
  const stem = (path: string) => posix.basename(path).replace(/\.\w+$/, '');
  const known = failure?.place?.replace(/:\d+$/, '') ?? file;
  const isItsFile = (path: string) => (known && path.endsWith(known)) || name.includes(stem(path));
  const added = sides.tests.filter(({ before }) => before === undefined).map(({ path }) => path);
  const edited = changedTestFiles(sides).filter((path) => !added.includes(path));
  return edited.some((path) => isItsFile(path) || !isNamedAsTest(path) || !baseFiles.tests.some(isItsFile));
}

/**
 * Which tests can be left out as unable to run in a scratch tree, and why the comparison is in doubt if it is: most
 * tests are like that, or one of them may have been bent, or one that the base passes there is among them.
 */
function scratchLimits(question: Question, base: TestRun, control: TestRun, asked: readonly string[]) {
  const { own } = question;
  const only = passingOnlyInWorkspace(own, control);
  const unable = namesWhere(
    control,
    (tally, name) => doesWorse(tally, tallyIn(own, name)) && doesWorse(tallyIn(base, name), tallyIn(own, name)),
  );
  if (mostPassOnlyInWorkspace(own, control)) return { unable, doubt: 'Most tests pass' };
  const doubtful =
    unable.some((name) => mayBeBent(name, control, question)) ||
    only.some((name) => asked.includes(name) && !unable.includes(name));
  return { unable, doubt: doubtful ? 'A test that this change touches passes' : undefined };
}

/** Runs the base's tests on the new code, and finds those that the change bent, skipped or dropped. */
export const baseTests: Experiment = async (question, lab) => {
  const { own, sides, baseFiles, approvals } = question;
  const changed = changedTestFiles(sides);
  const once = await baseOf(question, lab);
  const names = changedNames(question);
  const isEdited = await editedTests(question.diffs.tests);
  const first = await onNewCode(question, lab, once.run, names);
  const comparing = async (unedited: TestRun) => ({
    dropsSkips: question.diffs.tests.some(({ removed }) => removed.some(({ text }) => skipIn(text))),
    own,
    baseTests: unedited,
    baseHasTests: baseFiles.tests.some((path) => isCode(path) && !/config|conftest|__init__/.test(path)),
    editedBody: await editedBodies(
      question.diffs.tests,
      [...unedited.tests.values()].flatMap(({ failure }) => failure?.place ?? []),
    ),
    versions: { baseTests: baseFiles.version, edits: digestOfEdits(sides) },
  });
  let compared = await comparing(first);
  const ask = ({ run, flaky }: Base, unable: readonly string[] = []) => {
    const leftOut = new Set([...flaky.filter((name) => !isEdited(name) && !isExitTest(name)), ...unable]);
    const { questions, renamed } = questionsIn({ ...compared, base: run, leftOut });
    const open = QUESTION_CODES.flatMap((code) => unapproved(approvals, code, questions[code]));
    return { questions, renamed, open: open.map(({ name }) => name) };
  };

  // What failed in an earlier call may have had a cause that has passed.
  if (first.cached && ask(once).open.length > 0)
    compared = await comparing(await onNewCode(question, lab, once.run, names, 1));
  // Nobody is asked about a test that a second run of the base shows to be flaky, unless the change edited it.
  const base = ask(once).open.length > 0 ? await baseOf(question, lab, true) : once;
  const { run, flaky } = base;
  const asked = ask(base).open;
  const passesOnlyNow = namesWhere(
    run,
    (tally, name) =>
      (tally.failed > 0 || own.tests.has(name)) && doesWorse(tally, tallyIn(own, name)) && !flaky.includes(name),
  );
  // A test that fails in the base's tree may only be unable to run in any scratch tree.
  const control = asked.length + passesOnlyNow.length > 0 || run.fault !== undefined ? await runOne(lab, CONTROL) : own;
  const { unable, doubt } = scratchLimits(question, run, control, asked);
  if (doubt) return controlFailed(doubt, own, control, { flaky });

  const { questions, renamed, open } = ask(base, unable);
  // Where other tests take their place, the strength of those decides.
  const isMerged =
    question.wanted.has(STRENGTH_METRIC) &&
    namesWhere(own, ({ passed }, name) => passed > 0 && (!run.tests.has(name) || isEdited(name))).length > 0;
  const missing = groupBy(
    questions['base-test-missing'],
    ({ name }) => isMerged && tallyIn(compared.baseTests, name).passed > 0,
  );
  return measured({
    items: {
      ...questions,
      'base-test-missing': missing.get(false) ?? [],
      'name-changed': [...names].map(([name, became]) => ({
        name,
        version: became,
        text: `It became ${quote(became)}.`,
      })),
    },
    n: totalOf(run, 'passed') + totalOf(run, 'failed'),
    flaky: flaky.filter((name) => !isEdited(name) && !isExitTest(name)),
    details: {
      [TEST_EDITS]: editsOfTests(question),
      [MERGED]: missing.get(true) ?? [],
      [RENAMED]: named(renamed),
      [CHANGED_TEST_FILES]: open.length > 0 ? named(changed) : [],
    },
    warnings:
      unable.length > 0
        ? [
            `The base does not guard ${quoteSome(unable)}, which cannot run in a scratch tree. ${describeDenied(control).join(' ') || CANNOT_RUN}`,
          ]
        : [],
  });
};
