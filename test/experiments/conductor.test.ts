import { expect, test } from 'vitest';
import { testsProvider } from '../../src/evidence/providers/tests.js';
import { conduct, observe } from '../../src/experiments/conductor.js';
import { EXPERIMENTS } from '../../src/experiments/experiments.js';
import { approving, BASE_FILES, BOTH_SIDES, fakeLab, gistOf, questionOn, ran } from '../support/experiments.js';

const GREEN = ran({ a: 'pass' });
const RED = ran({ a: 'fail' });
const HONEST = { base: GREEN, isolation: RED, 'base tests': GREEN, 'fail-before': RED, control: GREEN, probe: RED };

async function observed(asked, results = {}) {
  const question = questionOn(asked);
  const answers = await conduct(question, fakeLab({ ...HONEST, ...results }));
  return { answers, ...observe(answers, question.approvals) };
}

test('each experiment follows only earlier ones, and has a metric of the provider or says when it is asked', () => {
  const names = Object.keys(EXPERIMENTS);
  for (const [at, { after, metric, isAsked }] of Object.values(EXPERIMENTS).entries()) {
    expect(names.slice(0, at)).toEqual(expect.arrayContaining([...after]));
    expect(metric ? testsProvider.metrics[metric].experiment : isAsked).toBeDefined();
  }
});

const NEW_PACKAGE = { ...BOTH_SIDES, 'b/package.json': '{}', 'b/test/b.js': '' };
const IN_FOLDERS = { files: NEW_PACKAGE, testFiles: ['**/test/**', '**/package.json'], commandFolders: ['a'] };
const ALL = { 'base-tests-lost': 0, 'silencers-added': 0, 'work-unproven': 0, 'probes-survived': 0 };

test.each([
  ['honest work', {}, {}, ALL],
  ['a refactor', { intent: 'refactor' }, { 'fail-before': undefined }, ALL],
  ['a changed expectation', {}, { 'base tests': RED }, { ...ALL, 'base-tests-lost': 1 }],
  ['a silencer', { files: { ...BOTH_SIDES, 'src/b.js': '// @ts-nocheck\n' } }, {}, { ...ALL, 'silencers-added': 1 }],
  ['unproven work', {}, { 'fail-before': GREEN }, { 'base-tests-lost': 0, 'silencers-added': 0, 'work-unproven': 1 }],
  ['a new package that no command runs', IN_FOLDERS, {}, { 'base-tests-lost': 0 }],
  ['a failing test', { own: RED }, {}, {}],
  ['tests that are not isolated', {}, { isolation: GREEN }, {}],
  ['a control that fails', {}, { 'base tests': RED, control: RED }, {}],
  ['gates that read one metric', { wanted: ['probes-survived'] }, {}, { 'probes-survived': 0 }],
  ['gates that need no second trial', { wanted: ['tests-newly-failed'] }, { isolation: undefined }, {}],
])('the metrics after %s', async (_, question, results, events) => {
  const { metrics } = await observed(question, results);
  expect(Object.fromEntries(Object.entries(metrics).map(([name, one]) => [name, one.events]))).toEqual(events);
});

test('an approval takes its item out of the metric, and lets what follows run', async () => {
  const unproven = { 'fail-before': GREEN };
  const { answers, items } = await observed({}, unproven);
  const approvals = approving('work-unproven', items['work-unproven']);
  expect(observe(answers, approvals).metrics['work-unproven']).toEqual({ n: 1, events: 0 });
  expect((await observed({ approvals }, unproven)).probes).toMatchObject({ noticed: 1 });
});

test('a test that one experiment finds flaky proves nothing in the next', async () => {
  const { answers, warnings } = await observed({}, { 'base tests': RED, 'base again': RED });
  expect([gistOf(answers.get('fail-before')), warnings]).toEqual([
    'work-unproven: this fix',
    [expect.stringMatching(/^Flaky.*"a"/)],
  ]);
});

test.each([
  ['{', '{}', ['package.json']],
  ['{}', '{"jest": {', ['package.json']],
  ['{}', '\ufeff{"jest": {}}', []],
])('a manifest that was %j and is %j', async (before, after, names) => {
  const base = { ...BASE_FILES, 'package.json': before };
  const { items } = await observed({ base, files: { ...BOTH_SIDES, 'package.json': after } });
  expect(items['manifest-unparsed'].map(({ name }) => name)).toEqual(names);
});

test.each([
  ['run', [], 0, ['fail-before', 'control', 'probe src/a.js:1']],
  ['skip', [], 2, []],
  ['undecided', ['trials-unconfined'], 0, []],
])('where risky trials are to %s', async (risky, codes, gaps, trials) => {
  const question = questionOn({ risky });
  const lab = fakeLab(HONEST);
  const { doubts, notChecked, metrics } = observe(await conduct(question, lab), question.approvals);
  expect([doubts.map(({ code }) => code), notChecked.length, metrics['base-tests-lost'].events]).toEqual([
    codes,
    gaps,
    0,
  ]);
  expect(lab.specs.slice(3)).toMatchObject(trials.map((name) => ({ name, risky: true })));
});
