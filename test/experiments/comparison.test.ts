import { expect, test } from 'vitest';
import { comparison } from '../../src/experiments/comparison.js';
import { askAbout } from '../support/calls.js';
import { gistOf } from '../support/experiments.js';

const twice = (x) => x * 2;
const failing =
  (Kind, message = 'no') =>
  (x) => {
    if (x === 0) throw new Kind(message);
    return x * 2;
  };
const atZero = (value) => (x) => (x === 0 ? value : x * 2);
const ask = (more) => askAbout(comparison, { old: twice, now: atZero(1), ...more });
const shownIn = ({ details }) => details['differing-calls'].map(({ text }) => text);
const HELD = 'behaviour-changed: f';
const PROVEN = { intent: 'fix', found: { 'proving-tests': [{ name: 'a' }] } };

test.each([
  ['gives another value', twice, atZero(1), HELD, HELD],
  ['throws', twice, failing(TypeError), HELD, HELD],
  ['accepts what the old code refused', failing(RangeError), twice, HELD, 'clean'],
  ['gives a value where the old code crashed', failing(TypeError), twice, 'clean', 'clean'],
  ['words its error otherwise', failing(RangeError), failing(RangeError, 'never'), 'clean', 'clean'],
  [
    'draws its random numbers otherwise',
    atZero({ value: 1, drew: true }),
    atZero({ value: 2, drew: true }),
    'clean',
    'clean',
  ],
])('new code that %s, under a refactor and beside a fix', async (_, old, now, refactor, fix) => {
  const answers = [await ask({ old, now }), await ask({ old, now, ...PROVEN })];
  expect(answers.map(gistOf)).toEqual([refactor, fix]);
  expect(answers.map((answer) => shownIn(answer).length)).toEqual(
    [refactor, fix].map((gist) => Number(gist === 'clean')),
  );
});

test('the smallest call is named, with both results and the counts', async () => {
  const { items, comparison: counts } = await ask({ now: (x) => (x > 7 ? 0 : x * 2) });
  expect(items['behaviour-changed']).toMatchObject([
    { place: 'src/a.js:2', text: '`f(8)` gives `16` at the base, and now gives `0`.' },
  ]);
  expect(counts).toMatchObject({ ofTests: 1, skipped: 0 });
  expect(counts.calls).toBeGreaterThan(counts.differing);
});

test.each([PROVEN, { found: { 'expectation-changed': [{ name: 'a' }] } }])(
  'differences in a unit that a proving test passes through are only shown, new crashes first',
  async (more) => {
    const answer = await ask({ now: (x) => failing(TypeError)(x) + 1, ...more });
    expect([gistOf(answer), shownIn(answer).length, shownIn(answer)[0]]).toEqual([
      'clean',
      3,
      expect.stringContaining('now throws'),
    ]);
  },
);

test('a call that was held stays in the review once a test pins it', async () => {
  const now = (x) => (x > 5 ? 0 : x * 2);
  const heldBefore = [{ name: 'f', text: '`f(1000)` gives `2000` at the base, and now gives `0`.' }];
  const { details } = await ask({ now, heldBefore, ...PROVEN });
  expect(details['differing-calls'][0]).toMatchObject({ text: heldBefore[0].text, note: 'held before' });
});

test('an approval does not answer for a further difference in the same function', async () => {
  const versionOf = async (now) => (await ask({ now })).items['behaviour-changed'][0].version;
  expect(await versionOf(atZero(1))).toBe(await versionOf(atZero(1)));
  expect(await versionOf((x) => (x === 1000 ? 0 : atZero(1)(x)))).not.toBe(await versionOf(atZero(1)));
});

const object = (entries) => ({ t: 'object', entries: Object.entries(entries) });
test.each([
  ['last digits', 0.30000000000000004, 0.3, 'clean'],
  ['a field that only one version has', object({ a: 1 }), object({ a: 1, b: 2 }), 'clean'],
  ['a field that both have', object({ a: 1 }), object({ a: 2 }), HELD],
  ['the keys of a record', { ...object({ a: 1 }), t: 'record' }, { ...object({ a: 1, b: 2 }), t: 'record' }, HELD],
  ['a result that was not a number', { t: 'word', v: 'NaN' }, 0, 'clean'],
])('results that differ in %s', async (_, old, now, gist) =>
  expect(gistOf(await ask({ old: atZero(old), now: atZero(now) }))).toBe(gist),
);

test.each([
  [
    'varies when it is repeated',
    { now: (x, repeats) => (repeats > 1 ? { unknown: 'unsteady' } : atZero(1)(x)) },
    'its results vary',
  ],
  ['gave the test another result', { noted: { seen: { value: 3 } } }, 'another result outside the tests'],
  ['never ends', { now: () => ({ unknown: 'endless' }) }, 'could not be made'],
  ['has a callback', { noted: { call: undefined, unfit: 'callback' } }, 'a function or a mock'],
  [
    'comes from the product',
    { noted: { from: ['/tree/src/a.js', '/tree/test/a.test.js'] } },
    'no call that a test makes directly',
  ],
])('a call that %s is left out, and the reply says why', async (_, more, why) => {
  const answer = await ask(more);
  expect([gistOf(answer), answer.comparison.calls, answer.gaps]).toEqual(['clean', 0, [expect.stringContaining(why)]]);
});

test('no call is made where nothing confines it', async () => {
  const answer = await ask({ risky: 'undecided' });
  expect([gistOf(answer), answer.lab.specs]).toEqual(['trials-unconfined', []]);
  expect((await ask({})).lab.specs.every(({ risky }) => risky)).toBe(true);
});
