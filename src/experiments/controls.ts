import { isUnchanged } from '../change/sides.js';
import { asData } from '../core/text.js';
import { CULPRITS_KEPT } from '../evidence/provider.js';
import type { TestRun } from '../evidence/test-run.js';
import { flakyBetween, isRed, loadFailureIn, namesWhere, tallyIn, totalOf } from '../evidence/test-run.js';
import { finding } from '../verdict/finding.js';
import type { Answer, Question, Remarks } from './experiment.js';
import { inconclusive } from './experiment.js';
import { describeDenied } from './needs.js';
import type { Lab, TrialResult } from './trial.js';
import { runOne } from './trial.js';

// The runs that experiments compare their trials with.

export interface Base {
  run: TrialResult;
  /** The tests that differ between two runs of it in this call. */
  flaky: string[];
}

/** The base's own trial. A red one counts only when it is seen twice, and `twice` asks for that of a green one. */
export async function runBase(lab: Lab, collect: readonly string[], twice = false): Promise<Base> {
  const nth = (repeat: number) =>
    runOne(lab, { name: repeat > 0 ? 'base again' : 'base', source: 'base', tests: 'base', collect, repeat });
  const first = await nth(0);
  const wouldOnlyWait = first.ending === 'timed-out' && !first.cached;
  if (!twice && (!isRed(first) || wouldOnlyWait)) return { run: first, flaky: [] };
  const second = await nth(1);
  // What an earlier call saw may have been true then, as when a service was down. That makes no test flaky.
  const isStale = first.cached && flakyBetween(first, second).length > 0;
  const earlier = first.cached ? second : first;
  const later = isStale ? await nth(2) : second;
  // The run that got further is the one to compare with.
  const run = isRed(earlier) && totalOf(later, 'passed') > totalOf(earlier, 'passed') ? later : earlier;
  return { run, flaky: flakyBetween(earlier, later) };
}

/** With no change at all, the change's own run is the base's. */
export const ownRunIsBase = ({ sides, baselines }: Question): boolean => isUnchanged(sides) && baselines.length === 0;

export async function baseOf(question: Question, lab: Lab, twice = false): Promise<Base> {
  return ownRunIsBase(question) ? { run: question.own, flaky: [] } : runBase(lab, question.baselines, twice);
}

/** The tests that pass in the workspace and not in a scratch tree of the very same files. */
export const passingOnlyInWorkspace = (own: TestRun, control: TestRun): string[] =>
  namesWhere(own, ({ passed }, name) => tallyIn(control, name).passed < passed);

export const mostPassOnlyInWorkspace = (own: TestRun, control: TestRun): boolean =>
  passingOnlyInWorkspace(own, control).length * 2 > totalOf(own, 'passed');

/** Says which tests pass only in the workspace, as the subject of a sentence, and how they fail outside it. */
export function controlFailed(which: string, own: TestRun, control: TrialResult, remarks: Remarks = {}): Answer {
  const failures = passingOnlyInWorkspace(own, control)
    .slice(0, CULPRITS_KEPT)
    .map((name) => {
      const failure = tallyIn(control, name).failure ?? loadFailureIn(control);
      return { name, place: failure?.place, text: failure && asData(failure.message) };
    });
  const denied = describeDenied(control).map((text) => ({ name: 'confinement', text }));
  return inconclusive(finding('scratch-run-failed', which), {
    ...remarks,
    details: { 'scratch-run-failed': [...denied, ...failures] },
  });
}
