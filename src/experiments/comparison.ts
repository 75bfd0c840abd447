import { testsNamed } from '../change/test-bodies.js';
import { bySize, distinctBy, groupBy, inTurns, sortedSet } from '../core/order.js';
import { asCode, quoteSome } from '../core/text.js';
import { digestOf } from '../integrity/digest.js';
import type { Notation } from '../languages/calls/calls.js';
import { calleeOf, writeCall, writeValue } from '../languages/calls/calls.js';
import type { Item } from '../verdict/details.js';
import { DIFFERING_CALLS } from '../verdict/details.js';
import { notationOf } from './calls/capture.js';
import type { Known } from './calls/outcomes.js';
import { isSame, weightOf } from './calls/outcomes.js';
import type { Compared, Study } from './calls/study.js';
import { functionOf, studyOf } from './calls/study.js';
import type { Experiment, Question } from './experiment.js';
import { measured, notApplicable, notChecked, withoutRisk } from './experiment.js';
import { testFilesOf } from './selection.js';

const MOST_HELD = 8;
const MOST_SHOWN = 3;
const REPEATS = 20;

const UNFIT: Record<string, string> = {
  callback: 'passes a function or a mock',
  object: 'passes an object that no recorded call made',
  large: 'has too large an argument',
  unreplayed: 'could not be made outside the tests',
  unlike: 'gives another result outside the tests',
};

function writeOutcome(outcome: Known, notation: Notation): string {
  if ('error' in outcome) return `${notation.throws} ${asCode(`${outcome.error}: ${outcome.message}`)}`;
  const { value, after } = outcome;
  return `${after ? 'leaves its arguments as' : 'gives'} ${asCode(writeValue(after ?? value, notation), 120)}`;
}

function describe({ call, host, old, now }: Compared): string {
  const notation = notationOf(host);
  if (!notation) return '';
  return `${asCode(writeCall(call, notation), 200)} ${writeOutcome(old, notation)} at the base, and now ${writeOutcome(now, notation)}.`;
}

/** For each function, its differences from the smallest call up. */
const byFunction = (differences: readonly Compared[]): Compared[][] => [
  ...groupBy(
    bySize(differences, ({ call }) => JSON.stringify(call)),
    ({ call }) => functionOf(call),
  ).values(),
];

/** The functions of which some call ends in more than one way. */
async function unsteadyAmong(reported: readonly Compared[], { replays }: Study): Promise<Set<string>> {
  const again = reported.length > 0 ? await replays.of(reported, REPEATS) : undefined;
  const isSteady = (one: Compared) => {
    const { base, change } = again?.get(one) ?? {};
    return (
      base && change && !('unknown' in base || 'unknown' in change) && isSame(base, one.old) && isSame(change, one.now)
    );
  };
  return new Set(reported.filter((one) => !isSteady(one)).map(({ call }) => functionOf(call)));
}

function gapsOf({ code }: Question, { direct, dropped }: Study, steady: readonly Compared[]): string[] {
  const covered = new Set(steady.flatMap(({ seed }) => seed.units));
  const reasonFor = (path: string, at: number) => {
    if (!notationOf(path)) return 'we compare only JavaScript, TypeScript and Python';
    const own = direct.filter(({ units }) => units.includes(at));
    if (own.length === 0) return 'no call that a test makes directly was seen to run that';
    const [why] = own.flatMap((one) => UNFIT[one.unfit ?? dropped.get(one) ?? ''] ?? []);
    if (why) return `the test's call ${why}`;
    return own.every((one) => dropped.get(one) === 'new')
      ? 'tests reach that only through new code'
      : 'its results vary';
  };
  const left = code.altered.flatMap(({ path, name, isNew }, at) =>
    isNew || covered.has(at) ? [] : { name, why: reasonFor(path, at) },
  );
  return [...groupBy(left, ({ why }) => why)].map(
    ([why, some]) =>
      `Old and new behaviour were not compared for ${quoteSome(sortedSet(some.map(({ name }) => name)))}: ${why}.`,
  );
}

/** The words of the base's tests that the new code fails. A person is asked about the functions that those call. */
async function wordsOfAskedTests(question: Question): Promise<Set<string>> {
  const { found, diffs, files } = question;
  const names = (found['expectation-changed'] ?? []).map(({ name }) => name);
  const atBase = new Map([
    ...(names.length > 0 ? testFilesOf(question) : []).map((path) => [path, files.read(path)] as const),
    ...diffs.tests.map(({ path, before }) => [path, before] as const),
  ]);
  const words = new Set<string>();
  for (const [path, text] of names.length > 0 ? atBase : [])
    for (const test of await testsNamed(names, path, text))
      for (const word of test.text.match(/[\p{L}\d_$]+/gu) ?? []) words.add(word);
  return words;
}

/** Makes the same calls of the old and the new code, and reports the smallest whose result differs. */
export const comparison: Experiment = async (question, lab) => {
  const { code, intent, found, heldBefore, reverts } = question;
  if (reverts || code.altered.every(({ isNew }) => isNew)) return notApplicable('No code of the base changed.');
  if (!code.altered.some(({ path, isNew }) => !isNew && notationOf(path)))
    return notChecked(
      'Old and new behaviour were not compared: we do that only for JavaScript, TypeScript and Python.',
    );
  const instead = withoutRisk(question, 'The comparison of old and new behaviour');
  if (instead) return instead;

  const study = await studyOf(question, lab);
  const asked = await wordsOfAskedTests(question);
  const isAsked = (name: string) => asked.has(name.replace(/.*[.#]/, ''));
  const proved = new Set([
    ...[...study.proving, ...study.direct.filter(({ call }) => call && isAsked(call.fn))].flatMap(({ units }) => units),
    ...code.altered.flatMap(({ name }, at) => (isAsked(name) ? at : [])),
  ]);
  const isRefactor = intent === 'refactor' && !found['expectation-changed']?.length;
  const holds = ({ old, now, seed }: Compared) => {
    const weight = weightOf(old, now);
    return isRefactor ? weight !== 'minor' : weight === 'result' && !seed.units.some((unit) => proved.has(unit));
  };
  const differences = study.compared.filter(({ differs }) => differs);
  const held = byFunction(differences.filter(holds)).slice(0, MOST_HELD);
  const others = differences.filter((one) => !holds(one));
  const isNewCrash = ({ old, now }: Compared) => 'value' in old && 'error' in now && !now.own;
  // To pin a call that was held makes it pass, and says nothing of which answer is right.
  const pinned = others.filter((one) => heldBefore.some(({ text }) => text === describe(one)));
  const isTested = ({ call, seed }: Compared) => call === seed.call;
  const ranked = [
    others.filter(isNewCrash),
    others.filter(isTested).slice(0, 1),
    others.filter(({ old }) => 'value' in old),
    others,
  ];
  const unlike = distinctBy(
    ranked.flatMap((some) => inTurns(byFunction(some))),
    ({ old, now }) => JSON.stringify([old, now]),
  );
  const shown = [...new Set([...pinned, ...unlike])].slice(0, Math.max(MOST_SHOWN, pinned.length));
  const unsteady = await unsteadyAmong([...held.flatMap((some) => some.slice(0, 3)), ...shown], study);
  const isSteady = ({ call }: Compared) => !unsteady.has(functionOf(call));

  const itemOf = (one: Compared): Item => {
    const unit = code.altered[one.seed.units[0] ?? 0];
    return { name: calleeOf(one.call), place: unit && `${unit.path}:${unit.line}`, text: describe(one) };
  };
  const steady = study.compared.filter(isSteady);
  return measured({
    items: {
      // An approval answers for what this function's calls give now, and for no later change.
      'behaviour-changed': held.flatMap(([first, ...rest]) =>
        first && isSteady(first) ? { ...itemOf(first), version: digestOf([first, ...rest].map(describe)) } : [],
      ),
    },
    n: steady.length,
    comparison: {
      calls: steady.length,
      ofTests: steady.filter(({ call, seed }) => call === seed.call).length,
      differing: differences.filter(isSteady).length,
      skipped: study.direct.filter((one) => UNFIT[one.unfit ?? study.dropped.get(one) ?? '']).length,
    },
    details: {
      [DIFFERING_CALLS]: shown
        .filter(isSteady)
        .map((one) => ({ ...itemOf(one), ...(pinned.includes(one) && { note: 'held before' }) })),
    },
    gaps: gapsOf(question, study, steady),
  });
};
