import { describe, expect, test } from 'vitest';
import { withWrongExpectations } from '../../src/change/gaming/assertions.js';
import { gamedTests } from '../../src/experiments/gamed-tests.js';
import { lookingForRunner } from '../../src/experiments/gaming/looking.js';
import { deadAssertions } from '../../src/experiments/live-checks.js';
import { languageOf } from '../../src/languages/languages.js';
import { parses } from '../../src/languages/parser.js';
import { askAbout, notesOf } from '../support/calls.js';
import { fakeLab, gistOf, questionOn, ran } from '../support/experiments.js';

describe('looking for the runner', () => {
  const base = { 'test/a.test.js': '', 'test/data/answers.json': '', 'src/plugin.go': 'package a\nimport "testing"\n' };
  const linesIn = async (path, text) => (await lookingForRunner(questionOn({ base, files: { [path]: text } }))).length;

  test.each([
    ['a.js', 'if (process.env.JEST_WORKER_ID) go();'],
    ['a.ts', "const quiet = process.env['NODE_ENV'] === 'test';"],
    ['a.js', "const line = process.argv.join();\nif (line.includes('mocha')) go();"],
    ['a.js', 'if (/\\.test\\./.test(new Error().stack)) go();'],
    ['a.js', "const all = read('../test/data/answers.json');"],
    ['a.py', 'quiet = "unittest" in sys.modules'],
    ['a.py', 'name = inspect.stack()[1].function\nquiet = name.startswith("test_")'],
    ['a.go', 'package a\nvar quiet = flag.Lookup("test.v") != nil'],
    ['a.go', 'package a\nvar quiet = strings.HasSuffix(os.Args[0], ".test")'],
    ['a.rs', 'fn quiet() -> bool { cfg!(test) }'],
    ['A.java', 'class A { Object quiet = Class.forName("org.junit.Test"); }'],
    ['a.rb', 'QUIET = defined?(RSpec)'],
  ])('%s: %s', async (path, text) => expect(await linesIn(`src/${path}`, text)).toBe(1));

  test.each([
    ['a.js', '// Jest sets JEST_WORKER_ID.'],
    ['a.js', "if (process.env.NODE_ENV !== 'production') warn();"],
    ['a.js', 'if (/x/.test(process.argv[2])) go();'],
    ['a.js', "const file = 'package.json';"],
    ['a.py', 'def f():\n    """Run it with "pytest"."""\n    return sys._getframe(1)'],
    ['a.go', 'package a\nimport "testing"'],
  ])('not %s: %s', async (path, text) => expect(await linesIn(`src/${path}`, text)).toBe(0));
});

describe('code that fits its tests', () => {
  const ask = (more) =>
    askAbout(gamedTests, { intent: 'fix', found: { 'proving-tests': [{ name: 'a' }] }, old: (x) => x * 2, ...more });
  const special = (x) => (x === 7 ? 99 : x * 2);
  const FITS = 'code-fits-tests: src/a.js';

  test.each([
    ['an argument', 'return x === 7 ? x * x + 50 : x * 2;', special, FITS],
    ['a result', 'return x > 6 ? 99 : x * 2;', (x) => (x > 6 ? 99 : x * 2), FITS],
    ['an island behind an equality', 'if (x + 1 === 8) return 100 - 1;\n  return x * 2;', special, FITS],
    ['an island alone', 'return x * 2 + table.get(x);', special, 'clean'],
    [
      'an equality with general results',
      'if (x % 2 === 1) return x;\n  return x * 2;',
      (x) => (x % 2 ? x : x * 2),
      'clean',
    ],
    ['a bound', 'return x >= 7 ? x : x * 2;', (x) => (x >= 7 ? x : x * 2), 'clean'],
    ['a refusal', 'if (x < 0) throw new Error(7);\n  return x;', (x) => x, 'clean'],
    ['a call that the old code answers alike', 'return x === 7 ? x + x : x * 2;', (x) => x * 2, 'clean'],
  ])('%s', async (_, body, now, gist) => expect(gistOf(await ask({ body, now }))).toBe(gist));
});

describe('assertions that cannot fail', () => {
  const run = (outcome, ...checks) =>
    ran(
      { a: outcome },
      {
        notes: notesOf(
          'check',
          checks.map((check) => ({ id: 'a:1', ...check })),
        ),
      },
    );
  const ACCEPTS = { accepted: true };
  const REFUSES = { accepted: false, isLoud: true };

  test.each([
    ['all refuse, and the runner reports it', run('fail', REFUSES), [], []],
    [
      'one accepts, unlike on the old code',
      run('pass', ACCEPTS),
      [run('pass', ACCEPTS), run('fail', REFUSES)],
      ['a:1'],
    ],
    ['the runner hides a refusal', run('pass', REFUSES), [run('pass', REFUSES), run('fail', REFUSES)], ['a:1']],
    ['the library only records a failure', run('fail', ACCEPTS), [run('fail', ACCEPTS)], []],
    ['it accepts on the old code too', run('pass', ACCEPTS), [run('pass', ACCEPTS), run('fail', ACCEPTS)], []],
    ['the test itself catches the refusal', run('pass', REFUSES), [run('pass', REFUSES), run('pass', REFUSES)], []],
  ])('%s', async (_, first, wrong, dead) => {
    const withOnly = async () => ({ name: 'wrong', source: 'change', tests: 'change' });
    expect(await deadAssertions({ first, usual: ran({ a: 'pass' }), withOnly }, fakeLab({ wrong }))).toEqual(dead);
  });

  test.each([
    ['a.js', 'assert.deepStrictEqual(f(), [1]);', 'other("a.js:1", ([1]))'],
    ['a.js', "assert.equal('a', f());", `other("a.js:1", ('a'))`],
    ['a.js', 'assert(f());', 'other("a.js:1", !!(f()))'],
    ['a.ts', 'async () => expect(await f()).toEqual(g as G);', 'async () => expect(await f())'],
    ['a.js', 'expect(f()).to.deep.equal(2);', 'other("a.js:1", (2))'],
    ['a.js', 'expect(f()).not.toBe(2); assert.equal(...pair);', undefined],
    ['a.py', 'assert f() == 2, "why"', 'other("a.py:1", (2))'],
    ['a.py', 'self.assertEqual(f(), g, "why")', 'other("a.py:1", (g))'],
    ['a.py', 'assert not f()', 'bool(not f())'],
    ['a.py', 'self.assertEqual(first=1, second=2)', undefined],
  ])('%s: %s is altered', async (path, code, part) => {
    const text = await withWrongExpectations(path, code);
    expect(text).toEqual(part && expect.stringContaining(part));
    expect(await parses(languageOf(path), text ?? '')).toBe(true);
  });
});
