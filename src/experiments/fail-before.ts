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
import { isPartOf, narrowingTo } from './selection.js';
import type { Edit, Lab, TrialResult } from './trial.js';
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

/** The change's tests on the base's source, of which `removals` leave some. With one side unchanged, that has run already. */
async function onOldCode(question: Question, lab: Lab, base: TrialResult, removals: readonly Edit[], repeat = 0) {
  const { sides, own } = question;
  if (!changesSource(sides)) return own;
  if (changedTestFiles(sides).length === 0) return base;
  const edits = [...removals, ...followingMoves(question, 'base')];
  return runOne(lab, { name: 'fail-before', source: 'base', tests: 'change', risky: true, edits, repeat });
}

/** The tests that prove the work, among those that `removals` leave. A failure that an earlier call saw must be seen again. */
async function proofsAmong(removals: readonly Edit[], question: Question, lab: Lab, risky: boolean) {
  const { own, flaky, diffs } = question;
  const { run: base, flaky: flakyAtBase } = await baseOf(question, lab);
  const known = { own, base, isEdited: await editedTests(diffs.tests), flaky: new Set([...flaky, ...flakyAtBase]) };
  const first = await onOldCode(question, lab, base, removals);
  const mayProve = provingTests({ ...known, control: own, before: first }).length > 0;
  const control = mayProve ? await runOne(lab, { ...CONTROL, risky, edits: removals }) : own;
  const isStale = first.cached && provingTests({ ...known, control, before: first }).length > 0;
  const before = isStale ? await onOldCode(question, lab, base, removals, 1) : first;
  const steady = provingTests({ ...known, control, before });
  return {
    before,
    control,
    steady,
    failing: provingTests({ ...known, control: own, before }),
    proofs: steady.filter((name) => !before.stopped.includes(name)),
  };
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
  const { own, sides, intent, version, reverts } = question;
  const asRefactor = (answer: Answer): Answer => ({ ...answer, intent: 'refactor' });
  if (reverts) return asRefactor(measured({ items: { 'work-reverted': [{ name: reverts.slice(0, 12), version }] } }));
  if (intent === 'refactor') return notApplicable('No test can fail before a refactor.');
  const risky = changesSource(sides) && changedTestFiles(sides).length > 0;
  const instead = risky && withoutRisk(question, 'Fail-before');
  if (instead) return instead.kind === 'inconclusive' ? instead : asRefactor(instead);
  const removals = risky ? narrowingTo(changedTestFiles(sides), question) : [];
  const near = removals.length > 0 ? await proofsAmong(removals, question, lab, risky) : undefined;
  const isEnough = near?.proofs.length && isPartOf(own, near.control);
  const { before, control, failing, steady, proofs } = isEnough ? near : await proofsAmong([], question, lab, risky);
  if (failing.length === 0 && !intent) return asRefactor(notApplicable('No test fails before it.'));
  if (failing.length === 0)
    return measured({ items: { 'work-unproven': [{ name: `this ${intent}`, version, text: whatToTest(question) }] } });
  if (proofs.length > 0) return measured({ intent: 'feature', details: { [PROOFS]: named(proofs) } });
  if (!intent) return asRefactor(notApplicable('No test is known to fail before it.'));
  return steady.length > 0
    ? inconclusive(finding('proof-refused', steady), {
        details: { 'proof-refused': describeDenied(before).map((text) => ({ name: 'confinement', text })) },
      })
    : controlFailed('The tests that would prove this work pass', own, control);
};
