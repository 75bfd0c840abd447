import { matcher } from '../../core/globs.js';
import { quoteSome } from '../../core/text.js';
import type { CoverageTable } from '../../evidence/tables/coverage.js';
import type { Probe } from '../../experiments/probes/choose.js';
import { probesOf } from '../../experiments/probes/choose.js';
import { provingTests } from '../../experiments/proof.js';
import { changedTestFiles, changesSource } from '../../experiments/sides.js';
import { addedSilencers, CODE_FILE } from '../../experiments/silencers.js';
import type { TestRun } from '../../experiments/test-run.js';
import { TESTS_PROVIDER } from '../../policy/policy.js';
import type { Item } from '../../verdict/details.js';
import { named, PROOFS } from '../../verdict/details.js';
import { fileDiffs } from '../../workspace/scan/changed-lines.js';
import type { BaseRun } from './base-run.js';
import { noteScratchFailure } from './compare-with-base.js';
import type { Trial } from './read-trial.js';
import { runProbes } from './run-probes.js';
import type { Observed, Subject } from './subject.js';
import { unapproved, wants } from './subject.js';
import type { Trials } from './trials.js';

// Fail-before and silencers: what a change must show once its intent is stated.

/** With one side unchanged, this trial is one that has run already. */
function failBeforeTrial(trials: Trials, base: Trial): Trial | Promise<Trial> {
  if (!changesSource(trials.sides)) return trials.own;
  return changedTestFiles(trials.sides).length > 0 ? trials.run('fail-before', 'base', 'change') : base;
}

async function provingTestsOf(
  trials: Trials,
  base: Pick<BaseRun, 'trial' | 'flaky'>,
  observed: Observed,
): Promise<string[] | undefined> {
  const { own } = trials;
  const before = await failBeforeTrial(trials, base.trial);
  const proofsWith = (control: TestRun) => provingTests({ own, control, before, base: base.trial, flaky: base.flaky });
  if (proofsWith(own).length === 0) return [];
  const control = await trials.control();
  const proofs = proofsWith(control);
  if (proofs.length > 0) return proofs;
  noteScratchFailure(observed, 'The tests that would prove this work pass', own, control);
  return undefined;
}

const PROSE = /\.(md|mdx|rst|adoc)$/i;

function whatToTest({ sides }: Trials, probes: readonly Probe[]): string {
  if (!changesSource(sides))
    return 'Nothing on the source side differs from the base, so no test can show a change. Make the change first.';
  if (sides.manifests.length === 0 && sides.source.every(({ path }) => PROSE.test(path)))
    return 'Only prose differs from the base. If that is all you meant to change, its intent is refactor: ask a person to approve it, or state that after your next edit.';
  const places =
    probes.length > 0
      ? probes.map(({ path, line }) => `${path}:${line}`)
      : [...sides.source, ...sides.manifests].map(({ path }) => path);
  return `Test what changed in ${quoteSome([...new Set(places)])}.`;
}

export async function proveWork(
  subject: Subject,
  trials: Trials,
  base: Pick<BaseRun, 'trial' | 'flaky'>,
  coverage: CoverageTable,
  observed: Observed,
): Promise<void> {
  const { workspace, source, evidence, intent } = subject;
  const { items } = observed.facts;
  const diffs = await fileDiffs(trials.materials.git, trials.sides.source, (path) => CODE_FILE.test(path));
  const count = (metric: string, found: readonly Item[], n = 1) => {
    observed.metrics[metric] = { n: Math.max(1, n, found.length), events: found.length };
  };
  if (wants(subject, 'silencers-added')) {
    items['silencer-added'] = unapproved(subject, 'silencer-added', addedSilencers(diffs));
    count('silencers-added', items['silencer-added']);
  }

  const { probes, unparsed } = await probesOf(
    diffs,
    matcher(evidence.rules.get(TESTS_PROVIDER)?.exclude ?? [], workspace),
  );
  if (wants(subject, 'work-unproven')) {
    const proofs = intent === 'refactor' ? undefined : await provingTestsOf(trials, base, observed);
    if (observed.facts.onlyInWorkspace) return;
    const unproven = { name: `this ${intent}`, version: source.digest, text: whatToTest(trials, probes) };
    items['work-unproven'] = unapproved(subject, 'work-unproven', proofs?.length === 0 ? [unproven] : []);
    observed.details[PROOFS] = named(proofs ?? []);
    count('work-unproven', items['work-unproven']);
    // Probes would only ask again for the test that is missing.
    if (items['work-unproven'].length > 0) return;
  }

  if (!wants(subject, 'probes-survived')) return;
  if (unparsed.length > 0)
    observed.warnings.push(
      `Probes cover JavaScript, TypeScript and Python, so none was tried in ${quoteSome(unparsed)}.`,
    );
  const survivors = await runProbes(subject, trials, probes, { coverage, flaky: base.flaky }, observed);
  if (!survivors) return;
  items['probe-survived'] = survivors;
  count('probes-survived', survivors, observed.probes?.tried);
}
