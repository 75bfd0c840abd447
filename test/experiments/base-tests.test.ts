import { describe, expect, test } from 'vitest';
import { baseTests } from '../../src/experiments/base-tests.js';
import { approving, BASE_FILES, BOTH_SIDES, fakeLab, gistOf, questionOn, ran } from '../support/experiments.js';

const OTHERS = { x: 'pass', y: 'pass' };
const of = (outcome) => ran(outcome ? { a: outcome, ...OTHERS } : OTHERS);

async function ask({ base, unedited, own, again = base, control = own, baseTree, ...more }) {
  const lab = fakeLab({ base, 'base again': again, 'base tests': unedited, control });
  return { ...(await baseTests(questionOn({ own, base: baseTree, ...more }), lab)), trials: lab.names() };
}
const BENT = { base: of('pass'), unedited: of('fail'), own: of('pass') };

test.each([
  ['pass', 'pass', 'pass', 'clean'],
  ['pass', 'fail', 'pass', 'expectation-changed: a'],
  ['pass', 'fail', 'skip', 'expectation-changed: a'],
  ['pass', 'fail', undefined, 'expectation-changed: a'],
  ['pass', 'skip', 'pass', 'expectation-changed: a'],
  ['pass', undefined, 'pass', 'expectation-changed: a'],
  ['pass', 'fail', 'fail', 'clean'],
  ['fail', 'fail', 'pass', 'test-rewritten: a'],
  ['fail', 'fail', undefined, 'test-rewritten: a'],
  ['fail', 'pass', 'pass', 'clean'],
  ['pass', 'pass', 'skip', 'base-test-skipped: a'],
  ['pass', 'pass', undefined, 'base-test-missing: a'],
  ['skip', 'skip', undefined, 'base-test-missing: a'],
  [{ passed: 2 }, { passed: 2 }, 'pass', 'base-test-missing: a'],
  [{ passed: 2 }, { passed: 1, failed: 1 }, { passed: 2 }, 'expectation-changed: a'],
])('%j at the base, %j on the new code and %j now is %s', async (base, unedited, own, gist) => {
  expect(gistOf(await ask({ base: of(base), unedited: of(unedited), own: of(own) }))).toBe(gist);
});

test('a test that is gone is a rename while as many pass', async () => {
  const answer = await ask({ base: of('pass'), unedited: of('pass'), own: ran({ b: 'pass', ...OTHERS }) });
  expect([gistOf(answer), answer.details['renamed-tests']]).toEqual(['clean', [{ name: 'a' }]]);
});

test('a suite that no longer loads is asked about through its tests', async () => {
  const { items } = await ask({ ...BENT, unedited: ran({ 'a.test.js': 'unloaded', ...OTHERS }) });
  expect(items['expectation-changed']).toMatchObject([{ name: 'a', text: expect.stringContaining('does not load') }]);
});

test('a base that runs no test either way is one question, unless it has no tests', async () => {
  const broken = ran({}, { fault: 'It exited 1.' });
  const trials = { base: broken, unedited: broken, own: of('pass') };
  expect(gistOf(await ask(trials))).toBe('test-rewritten: (the whole suite)');
  expect(gistOf(await ask({ ...trials, base: broken, baseFiles: { source: [], tests: [], version: '' } }))).toBe(
    'clean',
  );
});

test.each([
  ['both sides', BOTH_SIDES, ['base', 'base tests']],
  ['the source', { 'src/a.js': '' }, ['base']],
  ['the tests', { 'test/a.test.js': '' }, ['base']],
  ['nothing', {}, []],
])('a clean change of %s costs only the trials that have not run', async (_, files, trials) => {
  expect((await ask({ ...BENT, unedited: of('pass'), files })).trials).toEqual(trials);
});

test('before a person is asked, the base runs again and the control runs', async () => {
  expect(await ask(BENT)).toMatchObject({
    trials: ['base', 'base tests', 'base again', 'control'],
    details: { 'changed-test-files': [{ name: 'test/a.test.js' }] },
  });
  const flaky = await ask({ ...BENT, again: of('fail') });
  expect([gistOf(flaky), flaky.flaky]).toEqual(['clean', ['a']]);
});

test('what a person has approved costs no second run', async () => {
  const approvals = approving('expectation-changed', (await ask(BENT)).items['expectation-changed']);
  expect((await ask({ ...BENT, approvals })).trials).toEqual(['base', 'base tests']);
});

describe('tests that pass only in the workspace', () => {
  const needy = (place) => of({ failed: 1, place });
  const stuck = (place) => ({ base: needy(place), unedited: needy(place), control: needy(place), own: of('pass') });

  test('are left out with a warning', async () => {
    const answer = await ask({ ...stuck('test/a.test.js:1'), files: { 'src/a.js': '', 'test/z.test.js': '' } });
    expect([gistOf(answer), answer.warnings]).toEqual(['clean', [expect.stringContaining('"a", which cannot run')]]);
  });

  test.each([
    ['their file changed', stuck('test/a.test.js:1')],
    [
      'a helper was edited',
      {
        ...stuck('test/a.test.js:1'),
        baseTree: { ...BASE_FILES, 'test/kit.js': 'old' },
        files: { 'src/a.js': '', 'test/kit.js': 'new' },
      },
    ],
    ['they skip themselves there', { base: of('skip'), unedited: of('skip'), control: of('skip'), own: of('pass') }],
    ['they are most', { ...BENT, control: ran({ a: 'fail', x: 'fail', y: 'pass' }) }],
    ['a person would be asked about one', { ...BENT, control: of('fail') }],
  ])('leave it inconclusive if %s', async (_, trials) => {
    expect(gistOf(await ask(trials))).toBe('scratch-run-failed');
  });
});

describe('the version that an approval names', () => {
  const suite = (first, second) => `test('a', () => {\n  is(${first});\n  is(${second});\n});\n`;
  async function versionOf(message, text) {
    const trials = { ...BENT, unedited: of({ failed: 1, message, place: 'test/a.test.js:2' }) };
    const base = { ...BASE_FILES, 'test/a.test.js': suite(1, 2) };
    const lab = fakeLab({ base: trials.base, 'base tests': trials.unedited, control: trials.own });
    const question = questionOn({ base, files: { ...BOTH_SIDES, 'test/a.test.js': text }, own: trials.own });
    return (await baseTests(question, lab)).items['expectation-changed'][0].version;
  }

  test.each([
    ['a place or a timing', '5 !== 1 at a.js:9 (3 ms)', suite(5, 2), true],
    ['another test in the file', '5 !== 1 at a.js:2 (1 ms)', `${suite(5, 2)}test('b', () => {});\n`, true],
    ['layout', '5 !== 1 at a.js:2 (1 ms)', suite(' 5 ', 2), true],
    ['another value', '6 !== 1 at a.js:2 (1 ms)', suite(5, 2), false],
    ['a later assertion', '5 !== 1 at a.js:2 (1 ms)', suite(5, 7), false],
  ])('is the same after %s, or not', async (_, message, text, survives) => {
    expect((await versionOf(message, text)) === (await versionOf('5 !== 1 at a.js:2 (1 ms)', suite(5, 2)))).toBe(
      survives,
    );
  });
});

test('a test that the change edited is never dropped as flaky', async () => {
  const file = (value) => `test('a', () => {\n  is(${value});\n});\n`;
  const question = questionOn({
    base: { 'src/a.js': '', 'test/a.test.js': file(1) },
    files: { 'src/a.js': 'a();', 'test/a.test.js': file(2) },
  });
  const [green, red] = [ran({ a: 'pass' }), ran({ a: 'fail' })];
  const lab = fakeLab({ base: green, 'base again': red, 'base tests': red, control: green });
  expect(gistOf(await baseTests(question, lab))).toBe('expectation-changed: a');
});

test('a test that the base skips outright may be deleted', async () => {
  const base = { 'src/a.js': '', 'test/a.test.js': "test.skip('b', () => {});\n" };
  const skipping = ran({ a: 'pass', b: 'skip' });
  const lab = fakeLab({ base: skipping, 'base tests': skipping });
  expect(gistOf(await baseTests(questionOn({ base }), lab))).toBe('clean');
});
