import type { Site } from '../change/faults.js';
import { FAULT_KINDS } from '../change/faults.js';
import type { Unit } from '../change/units.js';
import { inTurns, sortBy } from '../core/order.js';
import { asCode, plural, quoteSome } from '../core/text.js';
import type { TestRun } from '../evidence/test-run.js';
import { isExitTest, isRed, namesWhere } from '../evidence/test-run.js';
import { digestOf } from '../integrity/digest.js';
import type { Item } from '../verdict/details.js';
import { SHOWN_SURVIVORS } from '../verdict/details.js';
import { controlFailed, mostPassOnlyInWorkspace, passingOnlyInWorkspace } from './controls.js';
import type { Experiment, Question, Shard } from './experiment.js';
import { measured, notApplicable, unapproved, withoutRisk } from './experiment.js';
import type { Fate } from './fault-trials.js';
import { describeFault } from './fault-trials.js';
import type { Probe } from './prober.js';
import { Prober } from './prober.js';
import type { Lab } from './trial.js';
import { RISKY_CONTROL, runOne } from './trial.js';
import { unloadedChanges } from './unloaded.js';

/** Fine probes decide nothing, so they get only this many trials, in this share of the time. */
const FINE = { most: 8, share: 1 / 60 };

const ADVICE = {
  return: 'Assert this result.',
  condition: 'Test a case on each side of it.',
  drop: 'Assert what it does.',
  value: 'Assert something that depends on it.',
  fine: '',
};

const describeUnreached = ({ kind, text }: Site) =>
  kind === 'return'
    ? `No test reaches the return of ${asCode(text)}. Call it, and assert its result.`
    : `No test runs ${asCode(text)}. Test a case that gets there.`;

/** An approval names the fault in its unit as that is now, so it answers for no other code. */
const itemOf = ({ unit, site }: Probe, isReached = true): Item => ({
  name: unit.file.path,
  place: `${unit.file.path}:${site.line}`,
  version: digestOf([unit.digest, site.kind, unit.sites.indexOf(site)]),
  text: isReached ? `${describeFault(site)} ${ADVICE[site.kind]}`.trim() : describeUnreached(site),
});

const unitItem = ({ file: { path }, line, digest }: Unit, text: string): Item => ({
  name: path,
  place: `${path}:${line}`,
  version: digest,
  text,
});

/** A script that is run whole may have a linter in it. */
const onlyMindsRewriting = async (own: TestRun, lab: Lab) =>
  [...own.tests.keys()].every(isExitTest) && !isRed(await runOne(lab, RISKY_CONTROL));

/** Going round in the order of their hashes gives each machine as many probes as the next. */
const shareOf = (queue: readonly Probe[], { index, count }: Shard): Probe[] =>
  sortBy(queue, (probe) => digestOf([probe.unit.file.path, itemOf(probe).version])).filter(
    (_, at) => at % count === index - 1,
  );

/** Every unit gets a probe within the time. Further ones get half of it, and so leave a slow suite its verdict. */
async function tryInTurn(queue: readonly Probe[], prober: Prober, probing: Question['probing']) {
  const { most, seconds, shard } = probing;
  const fates = new Map<Probe, Fate>();
  const probed = new Set<Unit>();
  let waiting = shard ? shareOf(queue.slice(0, most), shard) : [...queue];
  while (waiting.length > 0 && fates.size < most) {
    const batch = prober.turnOf(waiting.slice(0, most - fates.size));
    for (const [probe, fate] of await prober.tryAll(batch)) {
      fates.set(probe, fate);
      if (fate.is !== 'void') probed.add(probe.unit);
    }
    const hasTime = ({ unit }: Probe) => prober.spentMs <= seconds * (probed.has(unit) ? 500 : 1000);
    waiting = waiting.slice(batch.length).filter(hasTime);
  }
  const unsteady = await prober.recheck();
  for (const [probe, fate] of fates)
    if (fate.is === 'noticed' && fate.by.length > 0 && fate.by.every((name) => unsteady.has(name)))
      fates.set(probe, (await prober.tryAll([probe])).get(probe) ?? { is: 'void' });
  return { fates, isUnsteady: unsteady.size > 0 };
}

/** One that survives its likeliest test file is not worth a run of all the others, so its text names that file. */
async function fineSurvivors(queue: readonly Probe[], prober: Prober, { seconds }: Question['probing']) {
  let leftMs = seconds * 1000 * FINE.share;
  const affordable = queue.slice(0, FINE.most).filter((probe) => {
    leftMs -= (prober.nearOf(probe)?.trials ?? prober.whole)?.control.durationMs ?? 0;
    return leftMs >= 0;
  });
  const survivors: Item[] = [];
  while (affordable.length > 0)
    for (const [probe, { is }] of await prober.tryFirst(affordable.splice(0, prober.turnOf(affordable).length)))
      if (is === 'survived')
        survivors.push({ ...itemOf(probe), text: describeFault(probe.site, prober.nearOf(probe)?.file) });
  return survivors;
}

function gapsOf({ code: { unparsed, excluded } }: Question): string[] {
  return [
    unparsed.length > 0 &&
      `No probe was tried in ${quoteSome(unparsed.map(({ path }) => path))}: we have none for its language, or it did not parse.`,
    excluded.length > 0 && `No probe was tried in ${quoteSome(excluded)}, which the policy excludes.`,
  ].filter((gap) => gap !== false);
}

/** The answer, if most tests fail in the rewritten tree with no fault on. */
async function ifControlFails({ whole }: Prober, { own }: Question, lab: Lab, gaps: readonly string[]) {
  if (!whole || !mostPassOnlyInWorkspace(own, whole.control)) return undefined;
  const minds =
    'No probe was tried, since the test command also checks the source, and fails on any that is rewritten.';
  return (await onlyMindsRewriting(own, lab))
    ? notApplicable('', { gaps: [...gaps, minds] })
    : controlFailed('Most tests pass', own, whole.control, { gaps });
}

/** Judges each unit of a change: a test must run it, and must notice each blunt fault in its changed statements. */
const probeUnits: Experiment = async (question, lab) => {
  const { own, probing, approvals, intent } = question;
  const gaps = gapsOf(question);
  const isOpen = (item: Item, code = 'probe-survived') => unapproved(approvals, code, [item]).length > 0;
  const asked = question.code.units.filter((unit) => isOpen(unitItem(unit, '')));
  if (asked.length === 0 || question.reverts) return notApplicable('No new code takes a probe.', { gaps });
  if (probing.most === 0) return notApplicable('', { gaps: [...gaps, 'No probe was tried, since maxProbes is 0.'] });
  const instead = withoutRisk(question, 'Probes');
  if (instead) return instead;

  const prober = await Prober.open(question, lab);
  const failedAtOnce = await ifControlFails(prober, question, lab, gaps);
  if (failedAtOnce) return failedAtOnce;
  const units = prober.units.filter((unit) => isOpen(unitItem(unit, '')));
  const isReached = (probe: Probe) => prober.reaches(probe);
  const isRun = (unit: Unit) => [unit.entry, ...unit.sites].some((site) => isReached({ unit, site }));
  // A refactor need not leave code better tested than it found it.
  const isLenient = (unit: Unit) => intent === 'refactor' && unit.isRewritten;
  const probesOf = (unit: Unit, fine: boolean) =>
    unit.sites
      .filter(({ kind }) => (kind === 'fine') === fine)
      .toSorted((a, b) => FAULT_KINDS.indexOf(a.kind) - FAULT_KINDS.indexOf(b.kind))
      .map((site) => ({ unit, site }));
  const run = units.filter(isRun);
  const blunt = inTurns(run.map((unit) => probesOf(unit, false))).filter((probe) => isOpen(itemOf(probe)));
  const queue = blunt.filter(isReached);
  const { fates, isUnsteady } = await tryInTurn(queue, prober, probing);
  const failedLater = await ifControlFails(prober, question, lab, gaps);
  if (failedLater) return failedLater;

  const those = (is: Fate['is'] | undefined) => queue.filter((probe) => fates.get(probe)?.is === is);
  const holds = ({ unit, site }: Probe) => !isLenient(unit) || (site.kind === 'return' && isReached({ unit, site }));
  // One item stands for all that follows it in a branch that no test takes.
  const unreached = blunt.filter((probe) => !isReached(probe));
  const isFirst = ({ unit, site }: Probe) =>
    !unreached.some(
      (other) => other.unit === unit && other.site.from < site.from && other.site.step.parent === site.step.parent,
    );
  const survivors = [...those('survived'), ...unreached.filter(isFirst)];
  const skipped = namesWhere(own, (tally) => tally.skipped > 0);
  const skips =
    skipped.length > 0 ? ` The run skipped ${plural(skipped.length, 'test')}: ${quoteSome(skipped, 3)}.` : '';
  const unrun = units.filter((unit) => !isRun(unit));
  const held = [
    ...unrun.map((unit, at) =>
      unitItem(
        unit,
        `No test runs ${asCode(unit.name)}.${at === 0 ? skips : ''} Write one that calls it, and asserts what it does.`,
      ),
    ),
    ...survivors
      .filter((probe) => holds(probe) && !unrun.includes(probe.unit))
      .map((probe) => itemOf(probe, isReached(probe))),
  ];
  const without = (unit: Unit, fate: Fate['is'] | undefined) => {
    const own = queue.filter((probe) => probe.unit === unit).map((probe) => fates.get(probe)?.is);
    return own.includes(fate) && own.every((is) => is === fate || is === 'void');
  };
  const unprobed = [
    ...run.filter((unit) => without(unit, 'void')),
    ...asked.filter(({ digest }) => !units.some((unit) => unit.digest === digest)),
  ];
  const fine = inTurns(run.map((unit) => probesOf(unit, true))).filter(isReached);
  const isClean = held.length === 0 && fates.size < probing.most;
  const minor = isClean && !probing.shard ? await fineSurvivors(fine, prober, probing) : [];
  const unable = prober.whole ? passingOnlyInWorkspace(own, prober.whole.control) : [];
  const tried = those('noticed').length + those('survived').length;
  const untried = those(undefined).map(({ unit, site }) => `${unit.file.path}:${site.line}`);
  return measured({
    items: {
      'probe-survived': held,
      'unit-unprobed': [
        ...unprobed.map((unit) => unitItem(unit, `No fault could be made to run in ${asCode(unit.name)}.`)),
        ...[...fates].flatMap(([probe, fate]) =>
          fate.is === 'refused' && holds(probe)
            ? { ...itemOf(probe), text: `With a fault in ${asCode(probe.site.text)}, no assertion failed. ${fate.why}` }
            : [],
        ),
      ],
      'probes-cut-short': run
        .filter((unit) => without(unit, undefined))
        .map((unit) => unitItem(unit, `${asCode(unit.name)} got none.`)),
    },
    n: tried,
    isUnsteady,
    probes: { tried, noticed: those('noticed').length, untried: queue.length - tried },
    details: {
      [SHOWN_SURVIVORS]: [
        ...survivors.filter((probe) => !holds(probe)).map((probe) => itemOf(probe, isReached(probe))),
        ...minor,
      ],
    },
    gaps: [
      ...gaps,
      ...(untried.length > 0
        ? [
            `Not probed, for the limit of ${probing.most} probes and ${probing.seconds} seconds: ${quoteSome([...new Set(untried)])}.`,
          ]
        : []),
    ],
    warnings:
      unable.length > 0 ? [`No probe can be noticed by ${quoteSome(unable)}, which cannot run in a trial.`] : [],
  });
};

/** Code that takes no probe must at least be loaded by a test. */
export const probes: Experiment = async (question, lab) => {
  const answer = await probeUnits(question, lab);
  const unloaded = question.reverts || answer.kind === 'inconclusive' ? [] : await unloadedChanges(question, lab);
  if (unloaded.length === 0) return answer;
  const { items = {} } = answer.kind === 'measured' ? answer : {};
  const survivors = [...(items['probe-survived'] ?? []), ...unloaded];
  return { ...answer, kind: 'measured', items: { ...items, 'probe-survived': survivors } };
};
