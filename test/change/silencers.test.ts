import { expect, test } from 'vitest';
import { diffOf } from '../../src/change/file-diff.js';
import { addedSilencers, skipIn } from '../../src/change/silencers.js';
import { loweredSettings } from '../../src/change/strictness.js';

test.each([
  ['a.ts', '// @ts-ignore'],
  ['a.js', 'run(); /* eslint-disable no-eval */'],
  ['a.js', '/* istanbul ignore next */'],
  ['a.js', '// Stryker disable all'],
  ['a.py', 'x = y  # type: ignore[assignment]'],
  ['a.py', 'import os  # NOQA'],
  ['a.py', 'def f():  # pragma: no cover'],
  ['a.py', 'def f():  # pragma: nocover'],
  ['a.tsx', '{/* eslint-disable-next-line */}'],
  ['a.rs', '#[allow(dead_code)]'],
])('in %s, %s is a silencer', (path, line) => {
  expect(addedSilencers([diffOf(path, 'a\n', `a\n${line}\nb\n`)])).toMatchObject([{ place: `${path}:2` }]);
  expect(
    addedSilencers([diffOf(path, `${line}\nb\na\n`, `a\nc\n${line}\nb\n`), diffOf('README.md', '', line)]),
  ).toEqual([]);
});

test('prose and addresses that only mention a silencer are none', () => {
  const text =
    "// We never use eslint-disable or @ts-ignore here.\nconst HINT = 'https://x.invalid/docs#eslint-disable';\n";
  expect(addedSilencers([diffOf('a.ts', '', text)])).toEqual([]);
});

test.each([
  ["test.skip('a', () => {", 1],
  ["  xit('a', () => {", 1],
  ["describe.concurrent.skip('a', () => {", 1],
  ["test('a', { skip: true }, () => {", 1],
  ["test.fails('a', () => {", 1],
  ["@pytest.mark.skip(reason='later')", 1],
  ['@pytest.mark.xfail', 1],
  ['@unittest.skip("later")', 1],
  ['def test_a():\n    pytest.skip("later")', 1],
  ['func TestA(t *T) {\n\tt.Skip("later")', 1],
  ['#[ignore]', 1],
  ['  @Disabled', 1],
  ["test.skipIf(isWindows)('a', () => {", 0],
  ["test('a', { skip: !database }, () => {", 0],
  ["test.skip(browser === 'firefox', 'no');", 0],
  ["it.todo('later');", 0],
  ['@pytest.mark.skipif(WINDOWS, reason="no")', 0],
  ['@pytest.mark.xfail(WINDOWS, reason="no")', 0],
  ['@unittest.skipUnless(HAS_X, "no")', 0],
  ['if not database:\n    pytest.skip("none")', 0],
  ['\tif testing.Short() {\n\t\tt.Skip("long")', 0],
])('%j has %i outright skips', (text, count) => {
  expect(addedSilencers([diffOf('test/a.js', '', text)], skipIn)).toHaveLength(count);
});

test.each([
  ['tsconfig.json', '"strict": true,', '"strict": false,', 1],
  ['tsconfig.json', '"strict": true,\n"a": 1', '"a": 1', 1],
  ['tsconfig.json', '"strict": true,', '// "strict": true,', 1],
  ['tsconfig.json', '"strict": true,', '"strict": true,\n"noImplicitAny": false', 1],
  ['tsconfig.json', '"noImplicitAny": true', '"strict": true', 0],
  ['tsconfig.json', '"strict": true', '"strict": true,\n"a": 1', 0],
  ['vitest.config.ts', 'thresholds: { lines: 90, branches: 80 }', 'thresholds: { lines: 90, branches: 70 }', 1],
  ['jest.config.js', 'lines: 80', 'lines: 90', 0],
  ['package.json', '"test": "c8 --lines 100 x"', '"test": "c8 --lines 95 x"', 1],
  ['pyproject.toml', 'fail_under = 100', 'fail_under = 99.5', 1],
  ['setup.cfg', 'addopts = --cov-fail-under=90', 'addopts =', 1],
  ['mypy.ini', 'disallow_untyped_defs = True', 'disallow_untyped_defs = False', 1],
  ['mypy.ini', '[mypy]', '[mypy]\nignore_errors = True', 1],
  ['src/page.js', 'lines: 90', 'lines: 9', 0],
])('in %s, %j that becomes %j lowers %i settings', (path, before, after, count) => {
  expect(loweredSettings([diffOf(path, before, after)])).toHaveLength(count);
});
