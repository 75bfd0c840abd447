import { expect, test } from 'vitest';
import { testsProvider } from '../../src/evidence/providers/tests.js';
import { conduct, observe } from '../../src/experiments/conductor.js';
import { EXPERIMENTS } from '../../src/experiments/experiments.js';
import {
  approving,
  BASE_FILES,
  BOTH_SIDES,
  fakeLab,
  gistOf,
  questionOn,
  ran,
  withUnits,
} from '../support/experiments.js';

const GREEN = ran({ a: 'pass' });
const RED = ran({ a: 'fail' });
const HONEST = {
  base: GREEN,
  isolation: RED,
  'base tests': GREEN,
  'fail-before': RED,
  control: GREEN,
  capture: GREEN,
  probe: RED,
};

async function observed(asked, results = {}) {
  const question = await withUnits(questionOn(asked));
  const answers = await conduct(question, fakeLab({ ...HONEST, ...results }));
  return { answers, ...observe(answers, question.approvals, question.version) };
}

test('each experiment follows only earlier ones, and any metric that it has is one of the provider', () => {
  const names = Object.keys(EXPERIMENTS);
  for (const [at, { after, metric }] of Object.values(EXPERIMENTS).entries()) {
    expect(names.slice(0, at)).toEqual(expect.arrayContaining([...after]));
    if (metric) expect(testsProvider.metrics[metric].experiment).toBeDefined();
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
  ['run', [], 0, ['fail-before', 'control', 'capture', 'probe src/a.js:1', 'probe src/a.js:1', 'capture again']],
  ['skip', [], 2, []],
  ['undecided', ['trials-unconfined'], 0, []],
])('where risky trials are to %s', async (risky, codes, gaps, trials) => {
  const question = await withUnits(questionOn({ risky }));
  const lab = fakeLab(HONEST);
  const { doubts, notChecked, metrics } = observe(await conduct(question, lab), question.approvals, question.version);
  expect([doubts.map(({ code }) => code), notChecked.length, metrics['base-tests-lost'].events]).toEqual([
    codes,
    gaps,
    0,
  ]);
  expect(lab.specs.slice(3)).toMatchObject(trials.map((name) => ({ name, risky: true })));
});

test('a person can let an inconclusive experiment pass, for one source, with all that follows it as not checked', async () => {
  const { answers, doubts } = await observed({}, { isolation: GREEN });
  const approvals = approving('tests-not-isolated', doubts[0].grants);
  const waived = observe(answers, approvals, 'this source');
  expect([waived.doubts, waived.notChecked.length, Object.keys(waived.metrics)]).toEqual([[], 5, Object.keys(ALL)]);
  expect(observe(answers, approvals, 'other source').metrics).toEqual({});
});

test('a file that was written during the run holds only if a trial of it does worse', async () => {
  const touched = { touched: ['src/a.js'] };
  expect((await observed(touched)).doubts).toEqual([]);
  expect((await observed(touched, { control: RED })).doubts).toMatchObject([{ code: 'source-changed' }]);
});

test('a file of Git LFS that the clone lacks holds, and excuses no failure', async () => {
  const lacking = { unfetched: ['data.bin'], wanted: ['tests-newly-failed'], own: RED };
  expect(await observed(lacking, { base: RED })).toMatchObject({
    doubts: [{ code: 'large-file-missing' }],
    excusedFailures: undefined,
  });
});

test.each([
  ['refactor', 1, undefined],
  ['feature', 0, [expect.objectContaining({ name: 'a' })]],
])("under %s, a test of the branch's last PROMOTE that now fails", async (intent, lost, shown) => {
  const promotedTests = [{ path: 'test/b.test.js', text: '' }];
  const { metrics, details } = await observed({ intent, promotedTests }, { 'promoted tests': RED });
  expect([metrics['base-tests-lost'].events, details['edited-since-promote']]).toEqual([lost, shown]);
});

test('a new test that is skipped outright is a silencer', async () => {
  const files = { ...BOTH_SIDES, 'test/b.test.js': "test.skip('b', () => {});" };
  const { items } = await observed({ files, own: ran({ a: 'pass', b: 'skip' }) });
  expect(items['silencer-added']).toMatchObject([{ place: 'test/b.test.js:1' }]);
});
