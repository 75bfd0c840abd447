import { changedTestFiles } from '../change/sides.js';
import { inTurns } from '../core/order.js';
import { quoteSome } from '../core/text.js';
import { ranOf, tallyIn } from '../evidence/test-run.js';
import { finding } from '../verdict/finding.js';
import type { Base } from './controls.js';
import { runBase } from './controls.js';
import type { Question } from './experiment.js';
import { FaultTree, FaultTrials } from './fault-trials.js';
import { followingMoves } from './following.js';
import { narrowingTo } from './selection.js';
import type { Edit, Lab } from './trial.js';
import { RISKY_CONTROL, runOne } from './trial.js';

// Which of a task's tests show its work.

export type Shown = { proving: string[] } | { problem: string };
type Change = Omit<Question, 'own'>;

const MOST_FAULTS = 40;

/** Even an empty test does not load while a new module is missing. So such a test must notice a fault in the new code. */
async function noticing(
  names: readonly string[],
  edits: readonly Edit[],
  { code: { units, unparsed } }: Change,
  lab: Lab,
) {
  const sites = inTurns(units.map(({ sites }) => sites.filter(({ kind }) => kind !== 'fine')));
  // Nothing more can be asked where we have no faults for the language.
  if (sites.length === 0) return unparsed.length > 0 ? [...names] : [];
  const tree = new FaultTree(units, { ...RISKY_CONTROL, name: 'capture', edits });
  const trials = new FaultTrials(tree, await runOne(lab, tree.spec()), lab, new Set());
  const steady = names.filter((name) => tallyIn(trials.control, name).passed > 0);
  for (const site of sites.filter((one) => steady.length > 0 && trials.reaches(one)).slice(0, MOST_FAULTS)) {
    const run = await runOne(lab, { ...trials.specOf(site), bail: false });
    const failing = steady.filter((name) => tallyIn(run, name).failed > 0 && !run.stopped.includes(name));
    if (failing.length > 0) return failing;
  }
  return [];
}

async function shownAmong(
  names: readonly string[],
  edits: readonly Edit[],
  base: Base,
  change: Change,
  lab: Lab,
): Promise<Shown> {
  const control = await runOne(lab, { ...RISKY_CONTROL, edits });
  const steady = names.filter((name) => tallyIn(control, name).passed > 0 && !base.flaky.includes(name));
  const moves = followingMoves(change, 'base');
  const before = await runOne(lab, {
    name: 'fail-before',
    source: 'base',
    tests: 'change',
    risky: true,
    edits: [...edits, ...moves],
  });
  if (steady.length === 0 || [base.run, before].some(({ ending }) => ending === 'timed-out'))
    return {
      problem: `${quoteSome(names)} is flaky at the base, or does not pass in a scratch tree, so the base shows nothing`,
    };
  const failing = steady.filter((name) => tallyIn(before, name).failed > 0 && !before.stopped.includes(name));
  if (failing.length > 0) return { proving: failing };
  const unloaded = steady.filter((name) => ranOf(tallyIn(before, name)) === 0 && tallyIn(base.run, name).passed === 0);
  if (unloaded.length === 0)
    return {
      problem: `${quoteSome(steady)} passed at the base too, so no test shows the work. Add one that fails without it`,
    };
  const proving = await noticing(unloaded, edits, change, lab);
  return proving.length > 0
    ? { proving }
    : {
        problem: `${quoteSome(unloaded)} passes whatever the new code does. Have it call that code, and assert the result`,
      };
}

/** Of some tests that pass with a change, those that fail on the base's source. */
export async function testsThatShow(names: readonly string[], change: Change, lab: Lab): Promise<Shown> {
  if (change.risky !== 'run')
    return {
      problem: `its tests cannot be tried on the old code. ${finding('trials-unconfined', undefined).message.replace(/\.$/, '')}`,
    };
  const base = await runBase(lab, []);
  const removals = narrowingTo(changedTestFiles(change.sides), change);
  const isNew = names.every((name) => !base.run.tests.has(name));
  const near = isNew && removals.length > 0 ? await shownAmong(names, removals, base, change, lab) : undefined;
  return near && 'proving' in near ? near : shownAmong(names, [], base, change, lab);
}
