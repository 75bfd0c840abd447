import { expect, test } from 'vitest';
import { baseTests } from '../../src/experiments/base-tests.js';
import { failBefore } from '../../src/experiments/fail-before.js';
import { probes } from '../../src/experiments/probes.js';
import { BASE_FILES, BOTH_SIDES, fakeLab, gistOf, questionOn, ran, withUnits } from '../support/experiments.js';

const base = { ...BASE_FILES, 'test/b.test.js': '', 'test/c.test.js': '' };
const notes = { notes: '0 test/a.test.js\naltered' };
const WHOLE = ran({ a: 'pass', b: 'pass', c: 'pass' }, notes);
const PART = ran({ a: 'pass' }, notes);
const RED = ran({ a: { failed: 1, file: 'test/a.test.js' } }, notes);
const NO_FILES = ran({}, { fault: 'It exited 1.', ending: 'no-results' });

const isNarrow = ({ edits = [] }) => edits.some(({ kind }) => kind === 'remove');
/** One result for a selection, and another for all the tests. */
const either = (narrow, whole) => (spec) => (isNarrow(spec) ? narrow : whole);

async function ask(experiment, trials, more = {}) {
  const lab = fakeLab({ base: WHOLE, control: either(PART, WHOLE), capture: either(PART, WHOLE), ...trials });
  const answer = await experiment(await withUnits(questionOn({ base, own: WHOLE, ...more })), lab);
  const wholes = lab.specs.filter((spec) => !isNarrow(spec) && !/^base( again)?$/.test(spec.name));
  return [gistOf(answer), wholes.map(({ name }) => name.replace(/ src.*/, ''))];
}

test.each([
  ['noticed by the likeliest file costs no whole run', { probe: RED }, 'clean', []],
  [
    'that it misses goes to all the tests',
    { probe: either(PART, RED) },
    'clean',
    ['capture', 'probe', 'capture again'],
  ],
  ['survives only all the tests', { probe: either(PART, WHOLE) }, 'probe-survived: src/a.js', ['capture', 'probe']],
  [
    'is not narrowed if the command needs its files',
    { probe: RED, capture: either(NO_FILES, WHOLE) },
    'clean',
    ['capture', 'probe', 'capture again'],
  ],
])('a fault %s', async (_, trials, gist, wholes) => {
  expect(await ask(probes, trials)).toEqual([gist, wholes]);
});

test('the shards of a change try each fault once between them', async () => {
  const files = { 'src/a.js': [...'abcde'].map((name) => `export const ${name} = () => 7;\n`).join('') };
  const everywhere = { notes: '0 a\n1 a\n2 a\n3 a\n4 a\n5 a\n6 a\n7 a\n8 a\n9 a\n' };
  const triedBy = async (shard) => {
    const lab = fakeLab({
      capture: { ...PART, ...everywhere },
      probe: { ...RED, notes: everywhere.notes.replaceAll('a', 'a.test.js') },
    });
    await probes(await withUnits(questionOn({ files, probing: { ...questionOn().probing, shard } })), lab);
    return lab.names().filter((name) => name.startsWith('probe'));
  };
  const shares = [await triedBy({ index: 1, count: 2 }), await triedBy({ index: 2, count: 2 })];
  expect([shares.map(({ length }) => length), new Set(shares.flat()).size]).toEqual([[3, 2], 5]);
});

test.each([
  ['is found among the changed files', { 'fail-before': RED }, 'clean', []],
  [
    'is looked for among all, before it is missed',
    { 'fail-before': either(PART, WHOLE) },
    'work-unproven: this fix',
    ['fail-before'],
  ],
  [
    'from an earlier call must fail again',
    { 'fail-before': (spec) => either(spec.repeat ? PART : { ...RED, cached: true }, WHOLE)(spec) },
    'work-unproven: this fix',
    ['fail-before'],
  ],
])('a proof %s', async (_, trials, gist, wholes) => {
  expect(await ask(failBefore, trials)).toEqual([gist, wholes]);
});

const BENT = { ...WHOLE, tests: new Map([...WHOLE.tests, ...RED.tests]) };

test.each([
  ['need only the files that differ', PART, {}, 'clean', []],
  ['all run once one of those fails', RED, {}, 'expectation-changed: a', ['base tests', 'control']],
  [
    'all run if files can bear on each other',
    PART,
    { isolatesFiles: false },
    'expectation-changed: a',
    ['base tests', 'control'],
  ],
  [
    'all run if a helper differs',
    PART,
    { files: { ...BOTH_SIDES, 'test/helper.js': 'x' } },
    'expectation-changed: a',
    ['base tests', 'control'],
  ],
])("the base's tests %s", async (_, narrow, more, gist, wholes) => {
  expect(await ask(baseTests, { 'base tests': either(narrow, BENT) }, more)).toEqual([gist, wholes]);
});
