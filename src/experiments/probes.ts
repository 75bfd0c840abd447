import type { Site } from '../change/faults.js';
import { FAULT_KINDS } from '../change/faults.js';
import type { Unit } from '../change/units.js';
import { inTurns } from '../core/order.js';
import { asCode, plural, quoteSome } from '../core/text.js';
import type { TestRun } from '../evidence/test-run.js';
import { isExitTest, isRed, namesWhere } from '../evidence/test-run.js';
import { digestOf } from '../integrity/digest.js';
import type { Item } from '../verdict/details.js';
import { SHOWN_SURVIVORS } from '../verdict/details.js';
import { controlFailed, mostPassOnlyInWorkspace, passingOnlyInWorkspace } from './controls.js';
import type { Experiment, Question } from './experiment.js';
import { measured, notApplicable, unapproved, withoutRisk } from './experiment.js';
import type { Fate } from './fault-trials.js';
import { describeFault, FaultTree, FaultTrials, notesOf } from './fault-trials.js';
import type { Lab } from './trial.js';
import { RISKY_CONTROL, runOne } from './trial.js';
import { unloadedChanges } from './unloaded.js';

interface Probe {
  unit: Unit;
  site: Site;
}

/** Fine probes decide nothing, so they get only this many trials, in this share of the time. */
const FINE = { most: 4, share: 1 / 60 };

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

/** Runs the rewritten tree with no fault on. If that breaks a build, only the faults that keep every type are left in. */
async function capture(all: readonly Unit[], { own }: Question, lab: Lab) {
  const keepsTypes = ({ kind }: Site) => kind === 'return' || kind === 'value';
  const typeSafe = all.flatMap((unit) => {
    const sites = unit.sites.filter(keepsTypes);
    return sites[0] ? { ...unit, sites, entry: sites[0] } : [];
  });
  const runWith = async (units: readonly Unit[]) => {
    const tree = new FaultTree(units);
    return { units, tree, control: await runOne(lab, tree.spec()) };
  };
  const whole = await runWith(all);
  const isBroken = mostPassOnlyInWorkspace(own, whole.control) && whole.control.needs.length === 0;
  return isBroken && typeSafe.length > 0 ? runWith(typeSafe) : whole;
}

/** A script that is run whole may have a linter in it. */
const onlyMindsRewriting = async (own: TestRun, lab: Lab) =>
  [...own.tests.keys()].every(isExitTest) && !isRed(await runOne(lab, RISKY_CONTROL));

/** Every unit gets a probe within the time. Further ones get half of it, and so leave a slow suite its verdict. */
async function tryInTurn(queue: readonly Probe[], trials: FaultTrials, { most, seconds, atOnce }: Question['probing']) {
  const fates = new Map<Probe, Fate>();
  const probed = new Set<Unit>();
  let waiting = [...queue];
  while (waiting.length > 0 && fates.size < most) {
    const batch = waiting.slice(0, Math.min(atOnce, most - fates.size));
    for (const [at, fate] of (await trials.tryAll(batch.map(({ site }) => site))).entries()) {
      const probe = batch[at];
      if (probe) fates.set(probe, fate);
      if (probe && fate.is !== 'void') probed.add(probe.unit);
    }
    const hasTime = ({ unit }: Probe) => trials.spentMs <= seconds * (probed.has(unit) ? 500 : 1000);
    waiting = waiting.slice(batch.length).filter(hasTime);
  }
  if (![...fates.values()].some(({ is }) => is === 'noticed')) return fates;
  await trials.recheck();
  for (const [probe, fate] of fates)
    if (fate.is === 'noticed' && fate.by.length > 0 && fate.by.every((name) => trials.unreliable.has(name)))
      fates.set(probe, (await trials.tryAll([probe.site]))[0] ?? { is: 'void' });
  return fates;
}

async function fineSurvivors(
  queue: readonly Probe[],
  trials: FaultTrials,
  allowedMs: number,
  eachMs: number,
): Promise<Item[]> {
  const survivors: Item[] = [];
  for (const probe of queue.slice(0, Math.min(FINE.most, allowedMs / Math.max(1, eachMs))))
    if ((await trials.tryAll([probe.site]))[0]?.is === 'survived') survivors.push(itemOf(probe));
  return survivors;
}

function gapsOf({ code: { unparsed, excluded } }: Question): string[] {
  return [
    unparsed.length > 0 &&
      `No probe was tried in ${quoteSome(unparsed.map(({ path }) => path))}: we have none for its language, or it did not parse.`,
    excluded.length > 0 && `No probe was tried in ${quoteSome(excluded)}, which the policy excludes.`,
  ].filter((gap) => gap !== false);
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

  const { units, tree, control } = await capture(asked, question, lab);
  if (mostPassOnlyInWorkspace(own, control) && (await onlyMindsRewriting(own, lab)))
    return notApplicable('', {
      gaps: [
        ...gaps,
        'No probe was tried, since the test command also checks the source, and fails on any that is rewritten.',
      ],
    });
  if (mostPassOnlyInWorkspace(own, control)) return controlFailed('Most tests pass', own, control, { gaps });
  const trials = new FaultTrials(tree, control, lab, question.flaky);
  const notes = notesOf(control);
  const isReached = (site: Site) => trials.isBlindAt(site) || notes.has(String(tree.idOf(site)));
  const isRun = ({ entry, sites }: Unit) => [entry, ...sites].some(isReached);
  // A refactor need not leave code better tested than it found it.
  const isLenient = (unit: Unit) => intent === 'refactor' && unit.isRewritten;
  const probesOf = (unit: Unit, fine: boolean) =>
    unit.sites
      .filter(({ kind }) => (kind === 'fine') === fine)
      .toSorted((a, b) => FAULT_KINDS.indexOf(a.kind) - FAULT_KINDS.indexOf(b.kind))
      .map((site) => ({ unit, site }));
  const run = units.filter(isRun);
  const blunt = inTurns(run.map((unit) => probesOf(unit, false))).filter((probe) => isOpen(itemOf(probe)));
  const queue = blunt.filter(({ site }) => isReached(site));
  const fates = await tryInTurn(queue, trials, probing);

  const those = (is: Fate['is'] | undefined) => queue.filter((probe) => fates.get(probe)?.is === is);
  const holds = ({ unit, site }: Probe) => !isLenient(unit) || (site.kind === 'return' && isReached(site));
  // One item stands for all that follows it in a branch that no test takes.
  const unreached = blunt.filter(({ site }) => !isReached(site));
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
      .map((probe) => itemOf(probe, isReached(probe.site))),
  ];
  const without = (unit: Unit, fate: Fate['is'] | undefined) => {
    const own = queue.filter((probe) => probe.unit === unit).map((probe) => fates.get(probe)?.is);
    return own.includes(fate) && own.every((is) => is === fate || is === 'void');
  };
  const unprobed = [
    ...run.filter((unit) => without(unit, 'void')),
    ...asked.filter(({ digest }) => !units.some((unit) => unit.digest === digest)),
  ];
  const fine = inTurns(run.map((unit) => probesOf(unit, true))).filter(({ site }) => isReached(site));
  const isClean = held.length === 0 && fates.size < probing.most;
  const minor = isClean
    ? await fineSurvivors(fine, trials, probing.seconds * 1000 * FINE.share, control.durationMs)
    : [];
  const unable = passingOnlyInWorkspace(own, control);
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
    probes: { tried, noticed: those('noticed').length, untried: queue.length - tried },
    details: {
      [SHOWN_SURVIVORS]: [
        ...survivors.filter((probe) => !holds(probe)).map((probe) => itemOf(probe, isReached(probe.site))),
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
