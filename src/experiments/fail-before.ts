import { changedTestFiles, changesSource } from '../change/sides.js';
import { editedTests } from '../change/test-bodies.js';
import { quoteSome } from '../core/text.js';
import type { TestRun } from '../evidence/test-run.js';
import { loadFailureIn, namesWhere, ranOf, tallyIn } from '../evidence/test-run.js';
import { named, PROOFS } from '../verdict/details.js';
import { finding } from '../verdict/finding.js';
import { baseOf, controlFailed } from './controls.js';
import type { Answer, Experiment, Question } from './experiment.js';
import { inconclusive, measured, notApplicable, withoutRisk } from './experiment.js';
import { followingMoves } from './following.js';
import { describeDenied } from './needs.js';
import type { Lab, TrialResult } from './trial.js';
import { CONTROL, runOne } from './trial.js';

/** Runners report an expected failure that unexpectedly passed as a failure, in words like these. */
const EXPECTED_TO_FAIL = /expect(ed)? (test )?to fail|supposed to fail|XPASS/i;

interface ProofTrials {
  own: TestRun;
  control: TestRun;
  base: TestRun;
  /** The change's tests on the base's source. */
  before: TestRun;
  flaky: ReadonlySet<string>;
  isEdited(name: string): boolean;
}

/** The tests that pass with the change and do not pass without it. Those that really ran and failed come first. */
function provingTests({ own, control, base, before, flaky, isEdited }: ProofTrials): string[] {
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
  // One file that does not load can stop a whole run. A test that the base passes is then no proof, unless it was edited.
  return passing.filter((name) => {
    const tally = tallyIn(before, name);
    const { passed } = tallyIn(own, name);
    const isNew = tallyIn(base, name).passed < passed;
    return ranOf(tally) + tally.skipped < passed && (isNew || (loadFailureIn(before) && isEdited(name)));
  });
}

/** With one side unchanged, this trial is one that has run already. */
async function onOldCode(question: Question, lab: Lab, base: TrialResult): Promise<TrialResult> {
  const { sides, own } = question;
  if (!changesSource(sides)) return own;
  if (changedTestFiles(sides).length === 0) return base;
  return runOne(lab, {
    name: 'fail-before',
    source: 'base',
    tests: 'change',
    risky: true,
    edits: followingMoves(question, 'base'),
  });
}

function whatToTest({ sides, code }: Question): string {
  if (!changesSource(sides))
    return 'Nothing on the source side differs from the base, so no test can show a change. Make the change first, or state refactor.';
  const places = code.units.map(({ file, line }) => `${file.path}:${line}`);
  const all = [...new Set([...places, ...code.unparsed.map(({ path }) => path)])];
  if (all.length > 0) return `Test what changed in ${quoteSome(all)}.`;
  const paths = [...sides.source, ...sides.manifests].map(({ path }) => path);
  return `No code is new in ${quoteSome(paths)}. If behaviour is meant to stay, or no test could show it, state refactor.`;
}

/** A fix or a feature needs a test that passes now, and does not on the base's source. Where nobody said which it is, this tells. */
export const failBefore: Experiment = async (question, lab) => {
  const { own, sides, intent, flaky, version, reverts } = question;
  const asRefactor = (answer: Answer): Answer => ({ ...answer, intent: 'refactor' });
  if (reverts) return asRefactor(measured({ items: { 'work-reverted': [{ name: reverts.slice(0, 12), version }] } }));
  if (intent === 'refactor') return notApplicable('No test can fail before a refactor.');
  const risky = changesSource(sides) && changedTestFiles(sides).length > 0;
  const instead = risky && withoutRisk(question, 'Fail-before');
  if (instead) return instead.kind === 'inconclusive' ? instead : asRefactor(instead);
  const { run: base, flaky: flakyAtBase } = await baseOf(question, lab);
  const before = await onOldCode(question, lab, base);
  const isEdited = await editedTests(question.diffs.tests);
  const trials = { own, control: own, before, base, isEdited, flaky: new Set([...flaky, ...flakyAtBase]) };
  const failing = provingTests(trials);
  if (failing.length === 0 && !intent) return asRefactor(notApplicable('No test fails before it.'));
  if (failing.length === 0)
    return measured({ items: { 'work-unproven': [{ name: `this ${intent}`, version, text: whatToTest(question) }] } });
  const control = await runOne(lab, { ...CONTROL, risky });
  const steady = provingTests({ ...trials, control });
  const proofs = steady.filter((name) => !before.stopped.includes(name));
  if (proofs.length > 0) return measured({ intent: 'feature', details: { [PROOFS]: named(proofs) } });
  if (!intent) return asRefactor(notApplicable('No test is known to fail before it.'));
  return steady.length > 0
    ? inconclusive(finding('proof-refused', steady), {
        details: { 'proof-refused': describeDenied(before).map((text) => ({ name: 'confinement', text })) },
      })
    : controlFailed('The tests that would prove this work pass', own, control);
};
