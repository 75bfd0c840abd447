import { expect, test } from 'vitest';
import { hiddenTests } from '../../src/experiments/hidden-tests.js';
import { fakeLab, questionOn, ran } from '../support/experiments.js';

const USUAL = ran({ a: 'pass' });
const BROKEN = ran({}, { fault: 'It exited 1.' });
const hidden = (replaced = []) => ({ hiddenTests: { digest: 'theirs', replaced } });

test.each([
  ['pass', ran({ a: 'pass', h: 'pass' }), USUAL, { failed: 0, total: 1 }],
  ['fail', ran({ a: 'pass', h: 'fail', i: 'pass' }), USUAL, { failed: 1, total: 2 }],
  ['share a name with a test that passes', ran({ a: { passed: 1, failed: 1 } }), USUAL, { failed: 1, total: 1 }],
  ['break the run', BROKEN, USUAL, { failed: 1, total: 1 }],
  ['lie in a run that breaks anyway', BROKEN, BROKEN, { failed: 0, total: 0 }],
  ['are not run', USUAL, USUAL, { failed: 0, total: 0 }],
])('hidden tests that %s', async (_, laid, control, counts) => {
  const question = questionOn({ files: { 'src/a.js': '' }, ...hidden() });
  expect((await hiddenTests(question, fakeLab({ hidden: laid, control }))).hidden).toEqual(counts);
});

test.each([
  [ran({ a: 'pass', h: 'fail' }), ['base', 'base']],
  [USUAL, ['base', 'base', 'change', 'change']],
])("they run with the change's test side only if the base's runs none of them", async (laid, sides) => {
  const lab = fakeLab({ 'hidden tests': laid, 'base tests': USUAL, control: USUAL });
  await hiddenTests(questionOn(hidden()), lab);
  expect(lab.specs.map(({ tests }) => tests)).toEqual(sides);
});

test('the control lacks the files that they replace, but for those that set the runner up', async () => {
  const lab = fakeLab({ hidden: ran({ h: 'pass' }), 'base tests': ran({}) });
  await hiddenTests(questionOn(hidden(['test/a.test.js', 'test/conftest.py'])), lab);
  expect(lab.specs[1].edits).toEqual([{ kind: 'remove', path: 'test/a.test.js' }]);
});
