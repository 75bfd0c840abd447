import { expect, test } from 'vitest';
import { fnmatcher } from '../../src/change-audit/fnmatch.js';

test.each([
  ['src/*', 'src/x/y', true],
  ['src/**/*.py', 'src/m.py', false],
  ['src/**/*.py', 'src/a/m.py', true],
  ['src/', 'src/m.py', false],
  ['*', '.env', true],
  ['a?b', 'a/b', true],
  ['*.PY', 'm.py', false],
  ['[ab].js', 'b.js', true],
  ['[!ab].js', 'b.js', false],
  ['[^a]', 'b', false],
  ['[a-c]', 'b', true],
  ['[a-]', '-', true],
  ['[]]', ']', true],
  ['[a*', '[ab', true],
  ['{a,b}', 'a', false],
  ['\\*', '\\x', true],
  ['?', '😀', true],
])("%s against %s is %s, as in Python's fnmatch", (glob, path, expected) => {
  expect(fnmatcher([glob])(path)).toBe(expected);
});
