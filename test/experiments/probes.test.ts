import { expect, test } from 'vitest';
import { probes } from '../../src/experiments/probes.js';
import { approving, fakeLab, gistOf, questionOn, ran, withUnits } from '../support/experiments.js';

const ALL = `${[...Array(20).keys(), 'altered'].join(' test/a.test.js\n')} test/a.test.js`;
const GREEN = ran({ a: 'pass' }, { notes: ALL });
const RED = ran({ a: { failed: 1, file: 'test/a.test.js' } }, { notes: ALL });
const THREE = { 'src/a.js': 'export const a = () => 2;\nexport const b = () => 3;\nexport const c = () => 4;\n' };
const BRANCHY = { 'src/a.js': 'export const a = (n) => {\n  if (n > 5) go();\n  return n;\n};\n' };
const probing = (more) => ({ probing: { ...questionOn().probing, ...more } });
const textsOf = ({ items }) =>
  Object.values(items)
    .flat()
    .map(({ text }) => text)
    .join(' ');

async function ask(probe, question = {}, more = {}) {
  const lab = fakeLab({ probe, capture: GREEN, ...more });
  return { ...(await probes(await withUnits(questionOn(question), question.excluded), lab)), lab };
}

const REFUSED = { ...RED, stopped: ['a'], needs: [{ kind: 'paths', refused: '/srv/x', grant: '/srv' }] };

test.each([
  ['fails a test', RED, 'clean', ''],
  ['never ends', ran({}, { ending: 'timed-out', notes: ALL }), 'clean', ''],
  ['alters a value unnoticed', GREEN, 'probe-survived: src/a.js', 'Returning a wrong value'],
  ['does not build', ran({}, { fault: 'It exited 2.', ending: 'not-built' }), 'unit-unprobed: src/a.js', 'No fault'],
  ['fails a test without having been reached', { ...RED, notes: '' }, 'unit-unprobed: src/a.js', 'No fault'],
  ['only runs into confinement', REFUSED, 'unit-unprobed: src/a.js', '"/srv/x"'],
])('a probe that %s', async (_, result, gist, words) => {
  const answer = await ask(result);
  expect([gistOf(answer), textsOf(answer)]).toEqual([gist, expect.stringContaining(words)]);
});

test('a failure in a test that may not have reached the fault must come again', async () => {
  const stray = ran({ a: 'fail' }, { notes: ALL });
  expect(gistOf(await ask([stray, GREEN]))).toBe('probe-survived: src/a.js');
  expect(gistOf(await ask([stray, stray]))).toBe('clean');
});

test('a failure beside other trials is confirmed alone', async () => {
  const answer = await ask(({ alone }) => (alone ? GREEN : RED), { files: THREE, ...probing({ atOnce: 3 }) });
  expect(answer.probes).toMatchObject({ tried: 3, noticed: 0 });
});

test.each([
  ['fails a test', ran({ a: 'fail' }), 'clean'],
  ['fails none', ran({ a: 'pass' }), 'probe-survived: src/a.js'],
])('a probe in compiled code that ran out of time in its build, and then %s', async (_, again, gist) => {
  const late = ran({}, { ending: 'timed-out' });
  const built = { ...ran({ a: 'pass' }), cached: true };
  const answer = await ask(({ alone }) => (alone ? again : late), {}, { capture: built });
  expect(gistOf(answer)).toBe(gist);
  expect(answer.lab.names().slice(0, 4)).toEqual(['capture', 'probe src/a.js:1', 'capture again', 'probe src/a.js:1']);
});

test('a test that has come to fail by itself, as at a rate limit, noticed nothing', async () => {
  expect(gistOf(await ask(RED, {}, { 'capture again': RED }))).toBe('probe-survived: src/a.js');
});

test('a flaky test, or one that fails anyway, notices nothing, and the run does not stop at it', async () => {
  const both = ran({ a: 'pass', b: 'fail' }, { notes: ALL });
  const green = ran({ a: 'pass', b: 'pass' }, { notes: ALL });
  for (const answer of [
    await ask(both, { own: both }, { capture: both }),
    await ask(both, { flaky: new Set(['b']) }, { capture: green }),
  ])
    expect([gistOf(answer), answer.lab.specs[1].bail]).toEqual(['probe-survived: src/a.js', false]);
});

test('a unit that no test reaches costs no probe, and its finding names the skipped tests', async () => {
  const own = ran({ a: 'pass', later: 'skip' });
  const answer = await ask(RED, { files: THREE, own }, { capture: { ...GREEN, notes: '0 a\n1 a\n' } });
  expect(textsOf(answer)).toMatch(/^No test runs `c`. The run skipped 1 test: "later"/);
  expect(answer.lab.names()).not.toContain('probe src/a.js:3');
});

test.each([
  ['the count', { most: 2 }, 2],
  ['the time', { seconds: 1 }, 1],
])('%s bounds the probes, and a unit that got none holds', async (_, limits, tried) => {
  const answer = await ask({ ...RED, durationMs: 1_500 }, { files: THREE, ...probing(limits) });
  expect([answer.probes, answer.items['probes-cut-short'].length]).toEqual([
    { tried, noticed: tried, untried: 3 - tried },
    3 - tried,
  ]);
});

test('each unit gets a probe before any gets a second, and the rest are named', async () => {
  const files = { 'src/a.js': `${BRANCHY['src/a.js']}export const b = () => 3;\n` };
  const answer = await ask(RED, { files, ...probing({ most: 2 }) });
  expect([gistOf(answer), answer.gaps]).toEqual(['clean', [expect.stringContaining('"src/a.js:2"')]]);
});

test('in a refactor of old code only a wrong result holds, and other survivors are shown', async () => {
  const probe = ({ name }) => (name.endsWith(':3') ? RED : GREEN);
  const refactor = await ask(probe, { files: BRANCHY, intent: 'refactor' });
  expect([gistOf(refactor), refactor.details['minor-survivors'].length]).toEqual(['clean', 4]);
  expect(gistOf(await ask(probe, { files: BRANCHY }))).toBe('probe-survived: src/a.js, src/a.js');
  expect(gistOf(await ask(GREEN, { files: BRANCHY, intent: 'refactor' }))).toBe('probe-survived: src/a.js');
});

test('an approved survivor costs no probe, and answers for no other function', async () => {
  const approvals = approving('probe-survived', (await ask(GREEN)).items['probe-survived']);
  expect((await ask(undefined, { approvals })).lab.names()).toEqual(['capture']);
  const files = { 'src/a.js': 'export const a = () => 1;\nexport const refund = () => 2;\n' };
  expect(gistOf(await ask(GREEN, { approvals, files }))).toBe('probe-survived: src/a.js');
});

test('where most tests fail in the control, it is inconclusive', async () => {
  expect(gistOf(await ask(undefined, {}, { capture: RED }))).toBe('scratch-run-failed');
});

test('an excluded file, and one in a language with no probes, are named as not checked', async () => {
  const answer = await ask(undefined, { files: { ...THREE, 'b.lua': 'return 1' }, excluded: ['src/a.js'] });
  expect(answer).toMatchObject({
    kind: 'not-applicable',
    gaps: [expect.stringContaining('"b.lua"'), expect.stringContaining('"src/a.js"')],
  });
});
