import { expect, test } from 'vitest';
import { withSteadyNames } from '../../src/experiments/steady-names.js';
import { runOne } from '../../src/experiments/trial.js';
import { fakeLab, ran } from '../support/experiments.js';

const run = (value, more) => ran({ 'suite > plain': 'pass', [`suite > at[${value}]`]: 'pass' }, more);

test.each([
  ['differs in two runs of the change', { base: run('kq'), control: run('zw') }, 'own'],
  [
    'differs in two runs of the base, of which one was cached',
    { base: [run('kq', { cached: true }), run('own')] },
    'own',
  ],
  ['is the same in two runs of the change', { base: run('kq'), control: run('own') }, 'kq'],
  ['is the same in two runs of the base', { base: [run('kq', { cached: true }), run('kq')] }, 'kq'],
])('a name that %s', async (_, trials, value) => {
  const lab = withSteadyNames(fakeLab(trials), run('own'), []);
  const { tests } = await runOne(lab, { name: 'base', source: 'base', tests: 'base' });
  expect([...tests.keys()]).toEqual(['suite > plain', `suite > at[${value}]`]);
});
