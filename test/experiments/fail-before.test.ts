import { expect, test } from 'vitest';
import { failBefore } from '../../src/experiments/fail-before.js';
import { fakeLab, gistOf, questionOn, ran, withUnits } from '../support/experiments.js';

const OWN = ran({ old: 'pass', fresh: 'pass' });
const FAILS = ran({ old: 'pass', fresh: 'fail' });
const UNPROVEN = 'work-unproven: this fix';

async function ask(before, question = {}, results = {}) {
  const lab = fakeLab({ base: ran({ old: 'pass' }), 'fail-before': before, control: OWN, ...results });
  const answer = await failBefore(questionOn({ own: OWN, ...question }), lab);
  return answer.details?.['proving-tests']?.map(({ name }) => name) ?? gistOf(answer);
}

test.each([
  ['fails', FAILS, ['fresh']],
  ['passes', OWN, UNPROVEN],
  ['is skipped', ran({ old: 'pass', fresh: 'skip' }), UNPROVEN],
  ['was expected to fail', ran({ old: 'pass', fresh: { failed: 1, message: '[XPASS(strict)]' } }), UNPROVEN],
  ['does not load, and stops an old test too', ran({ 'a.test.js': 'unloaded' }), ['fresh']],
])("a new test that %s on the base's source", async (_, before, answer) => {
  expect(await ask(before)).toEqual(answer);
});

test('an old test proves the work by not loading only if it was edited', async () => {
  const file = (call) => `test('old', () => {\n  ${call};\n});\n`;
  const after = (text) =>
    ask(ran({ 'a.test.js': 'unloaded' }), {
      own: ran({ old: 'pass' }),
      base: { 'src/a.js': '', 'test/a.test.js': file('a()') },
      files: { 'src/a.js': 'b();', 'test/a.test.js': text },
    });
  expect(await after(file('b()'))).toEqual(['old']);
  expect(await after(`import { b } from '../src/a.js';\n${file('a()')}`)).toBe(UNPROVEN);
});

test('a test that only confinement stopped on the old code leaves it inconclusive', async () => {
  const needs = [{ kind: 'paths', refused: '/srv/x', grant: '/srv' }];
  expect(await ask({ ...FAILS, needs, stopped: ['fresh'] })).toBe('proof-refused');
});

test.each([
  [FAILS, 'feature'],
  [OWN, 'refactor'],
])('with no intent stated, it derives one', async (before, intent) => {
  const lab = fakeLab({ base: ran({ old: 'pass' }), 'fail-before': before, control: OWN });
  const answer = await failBefore(questionOn({ own: OWN, intent: undefined }), lab);
  expect([answer.intent, answer.items]).toEqual([intent, undefined]);
});

test('an exact revert is for a person, whatever its intent', async () => {
  expect(await ask(undefined, { reverts: 'abc', intent: 'refactor' })).toBe('work-reverted: abc');
});

test.each([
  ['flaky at the base', { flaky: new Set(['fresh']) }],
  ['retried by the runner', { own: ran({ old: 'pass', fresh: { passed: 1, flaky: true } }) }],
  ['beside unchanged source', { files: { 'test/a.test.js': '' } }],
])('a test that is %s proves nothing', async (_, question) => {
  expect(await ask(FAILS, question)).toBe(UNPROVEN);
});

test('a test that was red at the base proves a fix with no edit', async () => {
  expect(await ask(undefined, { files: { 'src/a.js': '' } }, { base: FAILS })).toEqual(['fresh']);
});

test('a proof that fails in the control too leaves it inconclusive', async () => {
  expect(await ask(FAILS, {}, { control: FAILS })).toBe('scratch-run-failed');
});

test('a refactor has nothing to prove', async () => {
  expect(await ask(undefined, { intent: 'refactor' })).toBe('not-applicable');
});

test.each([
  [{}, 'Make the change first'],
  [{ 'src/a.js': '\nexport const a = () => 2;\n' }, '"src/a.js:2"'],
  [{ 'data.csv': '1' }, '"data.csv"'],
])('after %j the agent is told: %s', async (files, words) => {
  const { items } = await failBefore(await withUnits(questionOn({ files, own: OWN })), fakeLab({ base: OWN }));
  expect(items['work-unproven'][0].text).toContain(words);
});
