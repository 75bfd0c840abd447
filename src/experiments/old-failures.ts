import { quote } from '../core/text.js';
import { steadyMessage } from '../evidence/noise.js';
import type { TestRun } from '../evidence/test-run.js';
import { namesWhere, tallyIn, totalOf } from '../evidence/test-run.js';
import { isDependencyFile } from '../toolchains/toolchains.js';
import { baseOf } from './controls.js';
import type { Experiment } from './experiment.js';
import { measured } from './experiment.js';
import { isolation } from './isolation.js';
import type { TrialResult } from './trial.js';

/** How many of each test's failures in the change's own run the base has too. */
function sharedFailures(own: TestRun, base: TrialResult, flaky: ReadonlySet<string>): Map<string, number> {
  const messageIn = (run: TestRun, name: string) => steadyMessage(tallyIn(run, name).failure?.message ?? '');
  // Where the base was denied something, a test may fail there for that alone.
  const failsAlike = (name: string) => base.needs.length === 0 || messageIn(base, name) === messageIn(own, name);
  const failing = namesWhere(
    own,
    ({ failed }, name) => failed > 0 && (flaky.has(name) || tallyIn(base, name).failed > 0) && failsAlike(name),
  );
  return new Map(
    failing.map((name) => [name, Math.min(tallyIn(own, name).failed, Math.max(1, tallyIn(base, name).failed))]),
  );
}

/** Tells the failures that the change brought from those that the base has too. The first must be mended before all else. */
export const oldFailures: Experiment = async (question, lab) => {
  const { own, sides, wanted } = question;
  const leavesWork = (excused: number) => own.fault !== undefined || totalOf(own, 'failed') > excused;
  if (!question.comparesWithBase) return measured({ stops: leavesWork(0) });
  // A command that never started, or never ended, would do the same on the base.
  if (Object.values(own.exits).includes(null)) return measured({ stops: true });

  const { run, flaky } = await baseOf(question, lab);
  const shared = sharedFailures(own, run, new Set(flaky));
  const noteOn = (name: string) =>
    flaky.includes(name) ? 'flaky: it differs between two runs of the base' : 'the base fails it too';
  const manifest = [...sides.source, ...sides.tests, ...sides.manifests].find(({ path }) => isDependencyFile(path));
  const remarks = {
    flaky,
    base: { run, notes: new Map([...shared.keys()].map((name) => [name, noteOn(name)])) },
    warnings:
      manifest && shared.size > 0
        ? [
            `The base ran with today's dependencies, and ${quote(manifest.path)} changed, so the change may be why the base fails too. No failure is excused.`,
          ]
        : [],
  };
  const excusedFailures = manifest ? 0 : [...shared.values()].reduce((sum, count) => sum + count, 0);
  const stops = leavesWork(wanted.has('tests-failed') ? 0 : excusedFailures);
  // A base that reads the workspace's code would excuse every failure.
  const proof = excusedFailures > 0 && !stops ? await isolation(question, lab) : undefined;
  return proof?.kind === 'inconclusive' ? { ...proof, ...remarks } : measured({ ...remarks, excusedFailures, stops });
};
