import type { FileDiff } from '../change/file-diff.js';
import { editedTests } from '../change/test-bodies.js';
import type { TestRun } from '../evidence/test-run.js';
import type { Lab, TrialResult, TrialSpec } from './trial.js';
import { CONTROL, runOne } from './trial.js';

// A test's name may hold the time, or another value that is new in each run. Two runs of one tree show which names do.

/** Past this many names that only one run has, they differ for another reason. */
const MOST_PAIRED = 200;

/** How much two names have in common at their ends. */
function likeness(a: string, b: string): number {
  const shortest = Math.min(a.length, b.length);
  let head = 0;
  while (head < shortest && a[head] === b[head]) head++;
  let tail = 0;
  while (head + tail < shortest && a.at(-1 - tail) === b.at(-1 - tail)) tail++;
  // All that differs must lie within the last part, which is the test's own.
  return head > a.lastIndexOf(' > ') + 3 || head + tail > 0.8 * shortest ? head + tail : 0;
}

/** By a name that only `run` has, the likest that only `own` has. */
function twinsIn(run: TestRun, own: TestRun): Map<string, string> {
  const onlyIn = (one: TestRun, other: TestRun) => [...one.tests.keys()].filter((name) => !other.tests.has(name));
  const free = new Set(onlyIn(own, run));
  const names = onlyIn(run, own).filter((name) => !run.tests.get(name)?.failure?.isSuite);
  const twins = new Map<string, string>();
  for (const name of Math.max(free.size, names.length) > MOST_PAIRED ? [] : names) {
    const [twin] = [...free]
      .filter((other) => likeness(name, other) > 0)
      .sort((a, b) => likeness(name, b) - likeness(name, a));
    if (twin !== undefined && free.delete(twin)) twins.set(name, twin);
  }
  return twins;
}

/** A lab whose results call such tests what the change's own run called them. */
export function withSteadyNames(lab: Lab, own: TestRun, tests: readonly FileDiff[]): Lab {
  /** By a name in the own run, whether it changes by itself. */
  const shifts = new Map<string, boolean>();
  const renamed = new WeakMap<TrialResult, TrialResult>();
  let edited: Promise<(name: string) => boolean> | undefined;
  let repeats = 0;

  async function learn(spec: TrialSpec, run: TrialResult, twins: ReadonlyMap<string, string>): Promise<void> {
    edited ??= editedTests(tests);
    const isEdited = await edited;
    const unknown = [...twins].filter(([, twin]) => !shifts.has(twin) && !isEdited(twin));
    if (unknown.length === 0) return;
    // A name may change only with each second, so the two runs are as far apart as can be.
    const later = await runOne(lab, run.cached ? { ...spec, repeat: 1 } : { ...CONTROL, repeat: ++repeats });
    const inLater = new Set(twinsIn(later, run.cached ? run : own).values());
    for (const [name, twin] of unknown) shifts.set(twin, inLater.has(run.cached ? name : twin));
  }

  async function steadied(spec: TrialSpec, run: TrialResult): Promise<TrialResult> {
    const twins = twinsIn(run, own);
    // A fault, or a choice of files, is another reason for other names.
    if (!spec.fault && !spec.edits?.some(({ kind }) => kind === 'remove')) await learn(spec, run, twins);
    const nameOf = (name: string) => (shifts.get(twins.get(name) ?? '') ? (twins.get(name) ?? name) : name);
    if (![...twins.keys()].some((name) => nameOf(name) !== name)) return run;
    const steady = renamed.get(run) ?? {
      ...run,
      tests: new Map([...run.tests].map(([name, tally]) => [nameOf(name), tally])),
    };
    renamed.set(run, steady);
    return steady;
  }

  return {
    async run(specs) {
      const results: TrialResult[] = [];
      for (const [at, run] of (await lab.run(specs)).entries()) results.push(await steadied(specs[at] ?? CONTROL, run));
      return results;
    },
  };
}
