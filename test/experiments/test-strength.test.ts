import { expect, test } from 'vitest';
import { diffOf } from '../../src/change/file-diff.js';
import { alteredTests } from '../../src/change/gaming/altered-tests.js';
import { testStrength } from '../../src/experiments/test-strength.js';
import { fakeLab, gistOf, questionOn, ran } from '../support/experiments.js';

const OLD = "import { f } from '../src/a.js';\nconst ROWS = [1, 2];\ntest('a', () => {\n  is(f(1), 2);\n});\n";

test.each([
  ['a new title', "'a'", '"b"', 0],
  ['other layout', 'is(f(1), 2);', 'is(\n    f(1),\n    2,\n  )', 0],
  ['another import', '{ f }', '{ f, g }', 0],
  ['one more assertion', '2);', '2);\n  is(f(2), 3);', 0],
  ['another assertion', 'is(f(1), 2)', 'ok(f(1))', 1],
  ['an early return', '  is(', '  return;\n  is(', 1],
  ['a shorter table', '[1, 2]', '[1]', 1],
])('a test with %s', async (_, from, to, count) =>
  expect(await alteredTests([diffOf('a.test.js', OLD, OLD.replace(from, to))], false)).toHaveLength(count),
);

const NOTES = { notes: '0 test/a.test.js\naltered test/a.test.js\n' };
const GREEN = ran({ a: 'pass' }, NOTES);
const RED = ran({ a: { failed: 1, file: 'test/a.test.js' } }, NOTES);
const MERGED = { found: { 'merged-tests': [{ name: 'gone' }] } };

/** `noticing` names the tests that notice a fault: the base's, the change's edited file, or the change's others. */
async function ask(noticing, more = {}) {
  const base = { 'src/a.js': 'export const f = (x) => next(x);\n', 'test/a.test.js': OLD, 'test/b.test.js': '' };
  const strength = ({ name, tests, edits }) => {
    const which = [
      tests === 'base' ? 'base' : 'edited',
      ...(edits.some(({ kind }) => kind === 'remove') ? [] : ['others']),
    ];
    return name !== 'strength' && which.some((one) => noticing.includes(one)) ? RED : GREEN;
  };
  return testStrength(
    questionOn({ base, files: { 'test/a.test.js': OLD.replace('is(', 'ok(') }, ...more }),
    fakeLab({ strength }),
  );
}

test.each([
  [['base'], 'test-weakened: src/a.js', 'test-weakened: src/a.js'],
  [['base', 'edited'], 'clean', 'clean'],
  [['base', 'others'], 'clean', 'base-test-missing: gone'],
  [[], 'clean', 'base-test-missing: gone'],
])('a fault that is noticed by %j, after an edit and after a merge of tests', async (noticing, edited, merged) =>
  expect([gistOf(await ask(noticing)), gistOf(await ask(noticing, MERGED))]).toEqual([edited, merged]),
);

test('fewer tests stay a question where no fault could be tried', async () => {
  const answer = await ask(['base', 'edited'], { ...MERGED, risky: 'skip' });
  expect([gistOf(answer), answer.gaps.length]).toEqual(['base-test-missing: gone', 1]);
});

test('where random numbers are drawn, a test that fails only once has noticed nothing', async () => {
  const base = { 'src/a.js': 'export const f = (x) => next(x, Math.random);\n', 'test/a.test.js': OLD };
  const strength = ({ fault, tests, repeat }) => (fault && (tests === 'base' || !repeat) ? RED : GREEN);
  const question = questionOn({ base, files: { 'test/a.test.js': OLD.replace('is(', 'ok(') } });
  expect(gistOf(await testStrength(question, fakeLab({ strength })))).toBe('test-weakened: src/a.js');
});
