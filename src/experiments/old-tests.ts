import { changedTestFiles, changesSource } from '../change/sides.js';
import { isExitTest, isRed, tallyIn } from '../evidence/test-run.js';
import type { Question } from './experiment.js';
import { followingMoves, followingNames } from './following.js';
import { changedTestsOnly, isNamedByOtherTests, isPartOf, narrowingTo } from './selection.js';
import type { Lab, TrialResult, TrialSpec } from './trial.js';
import { CONTROL, runOne } from './trial.js';

// The base's tests on the new code.

const SPEC: TrialSpec = { name: 'base tests', source: 'change', tests: 'base' };

/** The own run with what some files gave there taken out, and with what their old versions gave in its place. */
function withOldFiles(own: TrialResult, now: TrialResult, old: TrialResult | undefined): TrialResult | undefined {
  const tests = new Map(own.tests);
  for (const name of new Set([...now.tests.keys(), ...(old?.tests.keys() ?? [])])) {
    const count = (kind: 'passed' | 'failed' | 'skipped') =>
      tallyIn(own, name)[kind] - tallyIn(now, name)[kind] + (old ? tallyIn(old, name)[kind] : 0);
    const counts = { passed: count('passed'), failed: count('failed'), skipped: count('skipped') };
    if (Object.values(counts).some((one) => one < 0) || isExitTest(name)) return undefined;
    if (Object.values(counts).every((one) => one === 0)) tests.delete(name);
    else tests.set(name, { ...(old?.tests.get(name) ?? own.tests.get(name)), ...counts });
  }
  return { ...own, tests, cached: old?.cached === true };
}

/** Where no test file can bear on another, the own run has shown all but those that differ. Anything amiss needs the whole trial. */
async function byChangedFiles(question: Question, lab: Lab): Promise<TrialResult | undefined> {
  const { own, sides, isolatesFiles } = question;
  const changed = isolatesFiles && sides.unseen.length === 0 ? changedTestsOnly(question) : undefined;
  const edits = changed && !isNamedByOtherTests(changed, question) ? narrowingTo(changed, question) : [];
  if (edits.length === 0) return undefined;
  const now = await runOne(lab, { ...CONTROL, edits });
  if (!isPartOf(own, now)) return undefined;
  const areNew = sides.tests.every(({ before }) => before === undefined);
  const old = areNew ? undefined : await runOne(lab, { ...SPEC, edits });
  return old && isRed(old) ? undefined : withOldFiles(own, now, old);
}

/** With one side unchanged, this trial is one that has run already. `names` are those that the change gave to old things. */
export async function onNewCode(
  question: Question,
  lab: Lab,
  base: TrialResult,
  names: ReadonlyMap<string, string>,
  repeat = 0,
): Promise<TrialResult> {
  const { sides, own } = question;
  if (changedTestFiles(sides).length === 0) return own;
  if (!changesSource(sides)) return base;
  const edits = [...followingMoves(question, 'change'), ...followingNames(question, names)];
  const merged = edits.length === 0 && repeat === 0 ? await byChangedFiles(question, lab) : undefined;
  return merged ?? runOne(lab, { ...SPEC, edits, repeat });
}
