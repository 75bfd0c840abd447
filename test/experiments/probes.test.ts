import { expect, test } from 'vitest';
import { probes } from '../../src/experiments/probes.js';
import { approving, fakeLab, gistOf, questionOn, ran } from '../support/experiments.js';

const GREEN = ran({ a: 'pass' });
const RED = ran({ a: 'fail' });
const noting = (notes) => ({ ...GREEN, notes });
const THREE = { 'src/a.js': 'export const a = () => 2;\nexport const b = () => 3;\nexport const c = () => 4;\n' };
const probing = (more) => ({ probing: { ...questionOn().probing, ...more } });

async function ask(probe, question = {}, control = GREEN) {
  const lab = fakeLab({ probe, control });
  return { ...(await probes(questionOn(question), lab)), lab };
}

test.each([
  ['fails a test', RED, { tried: 1, noticed: 1 }, undefined],
  ['never ends', { ...ran({}), ending: 'timed-out' }, { tried: 1, noticed: 1 }, undefined],
  ['alters a value unnoticed', noting('a'), { tried: 1, noticed: 0 }, 'Returning a wrong value'],
  ['is not reached', noting(''), { tried: 1, noticed: 0 }, 'No test reaches'],
  ['cannot alter the value', noting('u'), { tried: 0, untried: 1 }, undefined],
  ['does not load', ran({ 'a.test.js': 'unloaded' }), { tried: 0, untried: 1 }, undefined],
  ['does not build', ran({}, { fault: 'It exited 2.' }), { tried: 0, untried: 1 }, undefined],
])('a probe that %s', async (_, result, counts, words) => {
  const answer = await ask(result);
  expect(answer.probes).toMatchObject(counts);
  expect(answer.items['probe-survived'].map(({ text }) => text)).toEqual(words ? [expect.stringContaining(words)] : []);
});

test('a flaky test, or one that fails anyway, notices nothing, and the run does not stop at it', async () => {
  const both = ran({ a: 'pass', b: 'fail' }, { notes: 'a' });
  for (const answer of [
    await ask(both, { own: both }, both),
    await ask(
      ran({ a: 'pass', b: { passed: 1, failed: 1 } }, { notes: 'a' }),
      { flaky: new Set(['b']) },
      ran({ a: 'pass', b: 'pass' }),
    ),
  ])
    expect([gistOf(answer), answer.lab.specs[1].bail]).toEqual(['probe-survived: src/a.js', false]);
});

test.each([
  ['the count', { most: 2 }, 2],
  ['the time', { seconds: 1 }, 1],
  ['the time, two at once', { seconds: 1, atOnce: 2 }, 2],
])('%s bounds the probes, and the rest are named', async (_, limits, tried) => {
  expect(await ask({ ...RED, durationMs: 1_500 }, { files: THREE, ...probing(limits) })).toMatchObject({
    probes: { tried, untried: 3 - tried },
    warnings: [expect.stringContaining('Not probed')],
  });
});

test('a line that no test runs, and a survivor that a person approved, cost no trial', async () => {
  const coverage = { files: new Map([['src/a.js', { lines: new Map([[1, false]]) }]]) };
  const unrun = await ask(undefined, { coverage });
  expect([gistOf(unrun), unrun.lab.names()]).toEqual(['probe-survived: src/a.js', []]);
  const approvals = approving('probe-survived', unrun.items['probe-survived']);
  expect((await ask(undefined, { approvals })).lab.names()).toEqual([]);
});

test('where most tests fail in the control, it is inconclusive', async () => {
  expect(gistOf(await ask(undefined, {}, RED))).toBe('scratch-run-failed');
});

test('an excluded file gets no probe, and a language that has none is named', async () => {
  const answer = await ask(undefined, {
    files: { ...THREE, 'b.lua': 'return 1' },
    ...probing({ excluded: ['src/a.js'] }),
  });
  expect(answer).toMatchObject({ kind: 'not-applicable', warnings: [expect.stringContaining('"b.lua"')] });
});
