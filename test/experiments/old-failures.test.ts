import { expect, test } from 'vitest';
import { oldFailures } from '../../src/experiments/old-failures.js';
import { fakeLab, gistOf, questionOn, ran } from '../support/experiments.js';

const GREEN = ran({ a: 'pass', b: 'pass' });
const RED = ran({ a: 'pass', b: 'fail' });
const SPOILED = ran({ a: 'fail', b: 'fail' });
const LENIENT = ['tests-newly-failed'];
const cached = (result) => ({ ...result, cached: true });

async function ask(question, results) {
  const lab = fakeLab({ isolation: SPOILED, ...results });
  return { ...(await oldFailures(questionOn(question), lab)), trials: lab.names() };
}

test.each([
  ['a green run', { own: GREEN }, GREEN, 0, false],
  ['a new failure', { own: RED, wanted: LENIENT }, GREEN, 0, true],
  ['an old failure', { own: RED, wanted: LENIENT }, RED, 1, false],
  ['an old failure where every test must pass', { own: RED }, RED, 1, true],
  ['a second failure of one name', { own: ran({ a: 'pass', b: { failed: 2 } }), wanted: LENIENT }, RED, 1, true],
  [
    'an old failure after a change of dependencies',
    { own: RED, wanted: LENIENT, files: { 'go.sum': 'example.com/a v1.0.0 h1:x\n' } },
    RED,
    0,
    true,
  ],
  ['a run that was cut short', { own: { ...GREEN, fault: 'It stopped.' } }, GREEN, 0, true],
])('%s', async (_, question, base, excusedFailures, stops) => {
  expect(await ask(question, { base })).toMatchObject({ kind: 'measured', excusedFailures, stops });
});

test.each([
  ['a command never ended', { own: { ...GREEN, exits: { test: null } } }, true],
  ['no gate compares with the base', { own: GREEN, comparesWithBase: false }, false],
  ['nothing changed', { own: GREEN, files: {} }, false],
])('the base does not run if %s', async (_, question, stops) => {
  expect(await ask(question, {})).toMatchObject({ stops, trials: [] });
});

test('a base that reads other code excuses nothing', async () => {
  expect(gistOf(await ask({ own: RED, wanted: LENIENT }, { base: RED, isolation: RED }))).toBe('tests-not-isolated');
});

test.each([
  ['green', GREEN, [], 0, []],
  ['green in an earlier call', cached(GREEN), [], 0, []],
  ['red twice', RED, [RED], 1, []],
  ['red and then green', RED, [GREEN], 1, ['b']],
  ['red in an earlier call, and now', cached(RED), [RED], 1, []],
  ['red in an earlier call, and green twice now', cached(RED), [GREEN, GREEN], 0, []],
  ['red in an earlier call, and unsteady now', cached(RED), [GREEN, RED], 1, ['b']],
  ['timed out', { ...RED, ending: 'timed-out' }, [], 1, []],
])('a base that is %s', async (_, base, again, excusedFailures, flaky) => {
  const answer = await ask({ own: RED }, { base, 'base again': again });
  expect(answer).toMatchObject({ excusedFailures, flaky, trials: ['base', ...again.map(() => 'base again')] });
});

test('a failure that the base has only for being in a trial excuses none', async () => {
  const failing = (message) => ran({ a: 'pass', b: { failed: 1, message } });
  const base = failing("ENOENT: no such file '/trial-1/home/.rate'");
  const excusedWith = async (control) => (await ask({ own: RED }, { base, control })).excusedFailures;
  expect(await excusedWith(failing("ENOENT: no such file '/trial-2/home/.rate'"))).toBe(0);
  expect(await excusedWith(RED)).toBe(1);
});
