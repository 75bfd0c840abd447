import type { Matcher } from '../../core/globs.js';
import { groupBy } from '../../core/order.js';
import { quote, quoteSome } from '../../core/text.js';
import { CULPRITS_KEPT } from '../../evidence/provider.js';
import { passingOnlyInWorkspace, questionsIn, scratchLimits, sharedFailures } from '../../experiments/base-tests.js';
import { changedTestFiles, changesSource, isDependencyFile, sideOf } from '../../experiments/sides.js';
import { CODE_FILE } from '../../experiments/silencers.js';
import type { TestRun } from '../../experiments/test-run.js';
import { loadFailureIn, namesWhere, tallyIn, totalOf } from '../../experiments/test-run.js';
import { digestOf, digestOfBytes } from '../../integrity/digest.js';
import { CHANGED_TEST_FILES, named, RENAMED } from '../../verdict/details.js';
import { QUESTION_CODES } from '../../verdict/rules/experiments.js';
import { fileDiffs } from '../../workspace/scan/changed-lines.js';
import type { Materials } from '../../workspace/trials/scratch.js';
import type { BaseRun } from './base-run.js';
import type { Trial } from './read-trial.js';
import type { Observed, Subject } from './subject.js';
import { unapproved } from './subject.js';
import type { Trials } from './trials.js';

// The base's tests on the new code.

const CANNOT_RUN =
  'A person can list the step that makes what they need under evidence.tests.prepare, or the ignored file under evidence.tests.share.';

/** The base's files, by side. */
export async function baseFiles(
  { git, base }: Materials,
  isTestFile: Matcher,
): Promise<{ source: string[]; tests: string[]; version: string }> {
  const tree = await git.tree(base);
  const bySide = groupBy(tree.paths, (path) => sideOf(path, isTestFile));
  const tests = bySide.get('tests') ?? [];
  return {
    source: bySide.get('source') ?? [],
    tests,
    version: digestOfBytes(tests.map((path) => `${tree.get(path)?.id} ${path}`).join('\0')),
  };
}

/** With one side unchanged, this trial is one that has run already. */
function baseTestsTrial(trials: Trials, base: BaseRun): Trial | Promise<Trial> {
  if (changedTestFiles(trials.sides).length === 0) return trials.own;
  return changesSource(trials.sides) ? trials.run('base tests', 'change', 'base') : base.trial;
}

export async function compareWithBase(
  subject: Subject,
  trials: Trials,
  base: BaseRun,
  files: Awaited<ReturnType<typeof baseFiles>>,
  observed: Observed,
): Promise<void> {
  const { own, sides } = trials;
  const changed = changedTestFiles(sides);
  // A new file is an edit of the base's tests only if one of theirs is gone, and so may have moved there.
  const mayHaveMoved = sides.tests.some(({ after }) => after === undefined);
  const edits = digestOf(
    sides.tests
      .filter(({ before }) => mayHaveMoved || before !== undefined)
      .map(({ path, after }) => [path, after ?? null]),
  );
  const compared = {
    own,
    baseTests: await baseTestsTrial(trials, base),
    baseHasTests: files.tests.some((path) => CODE_FILE.test(path) && !/config|conftest|__init__/.test(path)),
    testDiffs: await fileDiffs(trials.materials.git, sides.tests, (path) => CODE_FILE.test(path)),
    versions: { baseTests: files.version, edits },
  };
  const ask = (unable: readonly string[] = []) => {
    const { questions, renamed } = questionsIn({
      ...compared,
      base: base.trial,
      leftOut: new Set([...base.flaky, ...unable]),
    });
    const open = QUESTION_CODES.map((code) => [code, unapproved(subject, code, questions[code])] as const);
    return { open, renamed, names: open.flatMap(([, items]) => items.map(({ name }) => name)) };
  };

  if (ask().names.length > 0) await base.confirm();
  let asked = ask();
  const passesOnlyNow = namesWhere(
    base.trial,
    ({ failed }, name) => failed > tallyIn(own, name).failed && !base.flaky.has(name),
  );
  if (asked.names.length > 0 || passesOnlyNow.length > 0 || base.trial.fault !== undefined) {
    const control = await trials.control();
    const { unable, doubt } = scratchLimits({ base: base.trial, own }, control, changed, asked.names);
    if (doubt) return noteScratchFailure(observed, doubt, own, control);
    if (unable.length > 0)
      observed.warnings.push(
        `${quoteSome(unable)} cannot run in a scratch tree, so the base does not guard it. ${CANNOT_RUN}`,
      );
    asked = ask(unable);
  }

  Object.assign(observed.facts.items, Object.fromEntries(asked.open));
  observed.details[RENAMED] = named(asked.renamed);
  observed.details[CHANGED_TEST_FILES] = asked.names.length > 0 ? named(changed) : [];
  const guarded = totalOf(base.trial, 'passed') + totalOf(base.trial, 'failed');
  observed.metrics['base-tests-lost'] = { n: Math.max(1, guarded, asked.names.length), events: asked.names.length };
}

/** Says which tests pass only in the workspace, and how they fail outside it. */
export function noteScratchFailure(observed: Observed, which: string, own: TestRun, control: TestRun): void {
  observed.facts.onlyInWorkspace = which;
  observed.details['scratch-run-failed'] = passingOnlyInWorkspace(own, control)
    .slice(0, CULPRITS_KEPT)
    .map((name) => {
      const failure = tallyIn(control, name).failure ?? loadFailureIn(control);
      return { name, place: failure?.place, text: failure?.message };
    });
}

/** Marks the failures that the base has too, and counts those that `core:tests/no-new-failures` excuses. */
export function markOldFailures(
  { changes = [] }: Subject,
  own: TestRun,
  base: Pick<BaseRun, 'trial' | 'flaky'>,
  observed: Observed,
): number {
  const shared = sharedFailures(own, base.trial, base.flaky);
  for (const name of shared.keys())
    observed.notes.set(
      name,
      base.flaky.has(name) ? 'flaky: it differs between two runs of the base' : 'the base fails it too',
    );
  const manifest = changes.find(({ path }) => isDependencyFile(path));
  if (!manifest) return [...shared.values()].reduce((sum, count) => sum + count, 0);
  if (shared.size > 0)
    observed.warnings.push(
      `The base ran with today's dependencies, and ${quote(manifest.path)} changed, so the change may be why the base fails too. No failure is excused.`,
    );
  return 0;
}
