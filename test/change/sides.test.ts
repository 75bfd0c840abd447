import { expect, test } from 'vitest';
import { isAmongTests, isNamedAsTest } from '../../src/change/code-files.js';
import { changedTestFiles, changesSource, overlayOf, sideOf } from '../../src/change/sides.js';
import { questionOn } from '../support/experiments.js';

test.each([
  ['test/a.js', 'tests'],
  ['package.json', 'both'],
  ['test/Cargo.toml', 'source'],
  ['test/fixtures/Cargo.toml', 'tests'],
  ['test/fixtures/package.json', 'tests'],
  ['test/Checks.csproj', 'tests'],
])('where testFiles matches it, %s is on the side: %s', (path, side) => {
  expect([sideOf(path, () => true), sideOf(path, () => false)]).toEqual([side, 'source']);
});

test.each([
  ['package.json', '{"version": "1", "jest": {}}', '{"version": "2", "jest": {"bail": 1}}', /"2".*"jest": \{\}/s],
  [
    'package.json',
    '{"scripts": {"test": "npm run unit", "unit": "a", "build": "b"}}',
    '{"scripts": {"test": "npm run unit", "unit": "c", "build": "d"}}',
    /"unit": "a".*"build": "d"/s,
  ],
  [
    'pyproject.toml',
    '[project]\nversion = "1"\n',
    '[project]\nversion = "2"\n[tool.pytest]\na = 1\n',
    /^(?!.*a = 1).*"2"/s,
  ],
  [
    'setup.cfg',
    '[metadata]\nv = 1\n[tool:pytest]\na = 1\n',
    '[metadata]\nv = 2\n[tool:pytest]\na = 2\n',
    /v = 2.*a = 1/s,
  ],
])("in %s, the base's tests take only the runner's settings along", (path, before, after, mixed) => {
  const { sides } = questionOn({ base: { [path]: before }, files: { [path]: after }, testFiles: [path] });
  expect([changesSource(sides), changedTestFiles(sides)]).toEqual([true, [path]]);
  expect(overlayOf(sides, 'change', 'base').get(path).text).toMatch(mixed);
});

test('a manifest that comes with its package is source, and one that appears beside old code is not', () => {
  const sidesOf = (folder) => questionOn({ files: { [`${folder}/package.json`]: '{"jest": {}}' } }).sides;
  expect([changedTestFiles(sidesOf('fresh')), changedTestFiles(sidesOf('src'))]).toEqual([[], ['src/package.json']]);
});

test.each([
  ['a.test.ts', true, true],
  ['a_test.go', true, true],
  ['test_a.py', true, true],
  ['conftest.py', true, true],
  ['test-a.js', true, true],
  ['CartTest.java', true, true],
  ['test.js', false, true],
  ['test/test_helper.js', false, true],
  ['src/ABTest.js', false, false],
  ['src/contest.py', false, false],
])('%s is named as a test: %s, and lies among tests: %s', (path, named, among) => {
  expect([isNamedAsTest(path), isAmongTests(path)]).toEqual([named, among]);
});
