import { join } from 'node:path';
import pLimit from 'p-limit';
import { LIMITS } from '../../core/limits.js';
import { quoteSome } from '../../core/text.js';
import type { CoverageTable } from '../../evidence/tables/coverage.js';
import { passingOnlyInWorkspace } from '../../experiments/base-tests.js';
import type { Probe } from '../../experiments/probes/choose.js';
import { survivorOf } from '../../experiments/probes/choose.js';
import { probeOutcome } from '../../experiments/proof.js';
import { isRed, totalOf } from '../../experiments/test-run.js';
import { readBounded, statOf } from '../../host/files.js';
import { TESTS_PROVIDER } from '../../policy/policy.js';
import type { Item } from '../../verdict/details.js';
import type { Scratch } from '../../workspace/trials/scratch.js';
import { noteScratchFailure } from './compare-with-base.js';
import type { Trial } from './read-trial.js';
import type { Observed, Subject } from './subject.js';
import { unapproved } from './subject.js';
import { patienceFor, type Trials } from './trials.js';

type Fate = 'noticed' | 'survived' | 'unreached' | 'void' | 'untried';

async function tryProbe(trials: Trials, probe: Probe, control: Trial, flaky: ReadonlySet<string>): Promise<Fate> {
  const markerIn = ({ aside }: Scratch) => join(aside, 'probe');
  let marks = '';
  const probed = await trials.run(`probe ${probe.path}:${probe.line}`, 'change', 'change', {
    // A run that stops at a failure which is there anyway would never get to the probe.
    bail: !isRed(control) && flaky.size === 0,
    timeoutMs: patienceFor(control),
    edit: (scratch) => scratch.tree.write(probe.path, probe.apply(markerIn(scratch))),
    inspect(scratch) {
      if (statOf(markerIn(scratch)))
        marks = readBounded(markerIn(scratch), 'of the probe', LIMITS.documentBytes).toString();
    },
  });
  const outcome = probeOutcome(control, probed, flaky);
  if (outcome !== 'survived' || probe.kind !== 'return' || marks.includes('a')) return outcome;
  return marks === '' ? 'unreached' : 'void';
}

/** Puts faults into changed lines, one to a tree. Gives the survivors, or undefined if the tests cannot run in a tree. */
export async function runProbes(
  subject: Subject,
  trials: Trials,
  all: readonly Probe[],
  { coverage, flaky }: { coverage: CoverageTable; flaky: ReadonlySet<string> },
  observed: Observed,
): Promise<Item[] | undefined> {
  const { maxProbes = 8, probeSeconds = 600, parallel = 1 } = subject.evidence.rules.get(TESTS_PROVIDER) ?? {};
  const isUnrun = ({ path, line }: Probe) => coverage.files.get(path)?.lines.get(line) === false;
  const isOpen = (probe: Probe) => unapproved(subject, 'probe-survived', [survivorOf(probe, true)]).length > 0;
  const unrun = all.filter((probe) => isUnrun(probe) && isOpen(probe)).map((probe) => survivorOf(probe, false));
  const runnable = all.filter((probe) => !isUnrun(probe));
  const chosen = runnable.slice(0, maxProbes).filter(isOpen);
  if (all.length === 0) return [];

  const control = chosen.length > 0 ? await trials.control() : trials.own;
  if (passingOnlyInWorkspace(trials.own, control).length * 2 > totalOf(trials.own, 'passed')) {
    noteScratchFailure(observed, 'Most tests pass', trials.own, control);
    return undefined;
  }
  const deadline = Date.now() + probeSeconds * 1000;
  const fates = await pLimit(parallel).map(chosen, (probe, at) =>
    at > 0 && Date.now() > deadline ? 'untried' : tryProbe(trials, probe, control, flaky),
  );
  const those = (...wanted: Fate[]) => chosen.filter((_, at) => wanted.some((fate) => fate === fates[at]));
  const places = (probes: readonly Probe[]) => quoteSome(probes.map(({ path, line }) => `${path}:${line}`));

  const untried = [...those('untried'), ...runnable.slice(maxProbes)];
  observed.probes = {
    tried: chosen.length - those('untried', 'void').length,
    noticed: those('noticed').length,
    untried: untried.length + those('void').length,
  };
  if (untried.length > 0)
    observed.warnings.push(
      `Not probed, for the limit of ${maxProbes} probes and ${probeSeconds} seconds: ${places(untried)}.`,
    );
  if (those('void').length > 0)
    observed.warnings.push(
      `A probe could not be made to load or to alter the value at ${places(those('void'))}, so it counts for nothing.`,
    );
  return [
    ...those('survived').map((probe) => survivorOf(probe, true)),
    ...those('unreached').map((probe) => survivorOf(probe, false)),
    ...unrun,
  ];
}
