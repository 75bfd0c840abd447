import { quote } from '../core/text.js';
import type { TestRun } from '../evidence/test-run.js';
import { isExitTest, namesWhere, tallyIn, totalOf } from '../evidence/test-run.js';
import type { Base } from './controls.js';
import { baseOf } from './controls.js';
import type { Experiment } from './experiment.js';
import { measured } from './experiment.js';
import { isolation } from './isolation.js';
import type { Lab } from './trial.js';
import { CONTROL, runOne } from './trial.js';

/** A failure's words, without its values and paths. */
const wordsOf = (run: TestRun, name: string) =>
  (tallyIn(run, name).failure?.message ?? '')
    .split(/\s+/)
    .filter((word) => !/[\d/]/.test(word))
    .join();

/** How many of each test's failures in the change's own run the base has too. A command's exit could hide any number of new ones. */
async function sharedFailures(own: TestRun, { run: base, flaky }: Base, lab: Lab): Promise<Map<string, number>> {
  const failing = namesWhere(
    own,
    ({ failed }, name) => failed > 0 && !isExitTest(name) && (flaky.includes(name) || tallyIn(base, name).failed > 0),
  );
  const unlike = failing.filter((name) => !flaky.includes(name) && wordsOf(base, name) !== wordsOf(own, name));
  // The base may fail only for being in a trial. Then the change fails there as the base does, and not as it does here.
  const control = unlike.length > 0 ? await runOne(lab, CONTROL) : own;
  const shared = failing.filter((name) => !unlike.includes(name) || wordsOf(control, name) !== wordsOf(base, name));
  return new Map(
    shared.map((name) => [name, Math.min(tallyIn(own, name).failed, Math.max(1, tallyIn(base, name).failed))]),
  );
}

/** Tells the failures that the change brought from those that the base has too. The first must be mended before all else. */
export const oldFailures: Experiment = async (question, lab) => {
  const { own, wanted, changedManifest: manifest } = question;
  const leavesWork = (excused: number) => own.fault !== undefined || totalOf(own, 'failed') > excused;
  if (!question.comparesWithBase) return measured({ stops: leavesWork(0) });
  // A command that never started, or never ended, would do the same on the base.
  if (Object.values(own.exits).includes(null)) return measured({ stops: true });

  const { run, flaky } = await baseOf(question, lab);
  const shared = await sharedFailures(own, { run, flaky }, lab);
  const noteOn = (name: string) =>
    flaky.includes(name) ? 'flaky: it differs between two runs of the base' : 'the base fails it too';
  const remarks = {
    flaky,
    base: { run, notes: new Map([...shared.keys()].map((name) => [name, noteOn(name)])) },
    warnings:
      manifest && shared.size > 0
        ? [
            `The base ran with today's dependencies, and ${quote(manifest)} changed, so the change may be why the base fails too. No failure is excused.`,
          ]
        : [],
  };
  const excusedFailures = manifest ? 0 : [...shared.values()].reduce((sum, count) => sum + count, 0);
  const stops = leavesWork(wanted.has('tests-failed') ? 0 : excusedFailures);
  // A base that reads the workspace's code would excuse every failure.
  const proof = excusedFailures > 0 && !stops ? await isolation(question, lab) : undefined;
  return proof?.kind === 'inconclusive' ? { ...proof, ...remarks } : measured({ ...remarks, excusedFailures, stops });
};
