import { probesOf } from '../change/probes.js';
import { changedTestFiles, changesSource } from '../change/sides.js';
import { quoteSome } from '../core/text.js';
import type { TestRun } from '../evidence/test-run.js';
import { loadFailureIn, namesWhere, ranOf, tallyIn } from '../evidence/test-run.js';
import { named, PROOFS } from '../verdict/details.js';
import { baseOf, controlFailed } from './controls.js';
import type { Experiment, Question } from './experiment.js';
import { measured, notApplicable, withoutRisk } from './experiment.js';
import type { Lab } from './trial.js';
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
}

/** The tests that pass with the change and do not pass without it. Those that really ran and failed come first. */
function provingTests({ own, control, base, before, flaky }: ProofTrials): string[] {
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

/** With one side unchanged, this trial is one that has run already. */
async function onOldCode({ sides, own }: Question, lab: Lab, base: TestRun): Promise<TestRun> {
  if (!changesSource(sides)) return own;
  if (changedTestFiles(sides).length === 0) return base;
  return runOne(lab, { name: 'fail-before', source: 'base', tests: 'change', risky: true });
}

const PROSE = /\.(md|mdx|rst|adoc)$/i;

async function whatToTest({ sides, diffs, probing }: Question): Promise<string> {
  if (!changesSource(sides))
    return 'Nothing on the source side differs from the base, so no test can show a change. Make the change first.';
  if (sides.manifests.length === 0 && sides.source.every(({ path }) => PROSE.test(path)))
    return 'Only prose differs from the base. If that is all you meant to change, its intent is refactor: ask a person to approve it, or state that after your next edit.';
  const { probes } = await probesOf(diffs.source, probing.excluded);
  const places =
    probes.length > 0
      ? probes.map(({ path, line }) => `${path}:${line}`)
      : [...sides.source, ...sides.manifests].map(({ path }) => path);
  return `Test what changed in ${quoteSome([...new Set(places)])}.`;
}

/** A fix or a feature needs a test that passes now, and does not on the base's source. */
export const failBefore: Experiment = async (question, lab) => {
  const { own, sides, intent, flaky, version } = question;
  if (intent === 'refactor') return notApplicable('No test can fail before a refactor.');
  const risky = changesSource(sides) && changedTestFiles(sides).length > 0;
  const instead = risky && withoutRisk(question, 'Fail-before');
  if (instead) return instead;
  const { run: base } = await baseOf(question, lab);
  const before = await onOldCode(question, lab, base);
  if (provingTests({ own, control: own, before, base, flaky }).length === 0)
    return measured({
      items: { 'work-unproven': [{ name: `this ${intent}`, version, text: await whatToTest(question) }] },
    });
  const control = await runOne(lab, { ...CONTROL, risky });
  const proofs = provingTests({ own, control, before, base, flaky });
  return proofs.length > 0
    ? measured({ details: { [PROOFS]: named(proofs) } })
    : controlFailed('The tests that would prove this work pass', own, control);
};
