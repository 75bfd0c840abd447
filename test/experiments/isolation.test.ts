import { expect, test } from 'vitest';
import { isolation } from '../../src/experiments/isolation.js';
import { fakeLab, gistOf, questionOn, ran } from '../support/experiments.js';

const GREEN = ran({ a: 'pass' });
const RED = ran({ a: 'fail' });

test.each([
  ['fail once the source is spoiled', GREEN, [RED], 'clean'],
  ['fail only once it is emptied', GREEN, [GREEN, RED], 'clean'],
  ['pass either way', GREEN, [GREEN, GREEN, GREEN], 'tests-not-isolated'],
  ['passed in an earlier call, and fail now', GREEN, [{ ...GREEN, cached: true }, RED], 'clean'],
  ['all fail anyway, but now in another way', RED, [ran({ a: { failed: 1, message: 'spoiled' } })], 'clean'],
  ['all fail anyway, and in the same way', RED, [RED, RED, RED], 'tests-not-isolated'],
  ['do not exist', ran({}), [], 'not-applicable'],
])("where the base's tests %s", async (_, base, spoiled, gist) => {
  expect(gistOf(await isolation(questionOn(), fakeLab({ base, isolation: spoiled })))).toBe(gist);
});

test('only code is spoiled, and never what sets a tool up', async () => {
  const paths = ['a.py', 'b.c', 'c.lua', 'README.md', 'setup.py', 'vite.config.js', '.hooks/d.js'];
  const lab = fakeLab({ base: GREEN, isolation: GREEN });
  await isolation(questionOn({ base: Object.fromEntries(paths.map((path) => [path, 'text'])) }), lab);
  expect(lab.specs.slice(1, 3).map(({ edits }) => edits.map(({ kind, path }) => `${kind} ${path}`))).toEqual([
    ['append a.py', 'append b.c'],
    ['write a.py', 'write b.c', 'write c.lua'],
  ]);
});
