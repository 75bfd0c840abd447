import { expect, test } from 'vitest';
import { diffOf } from '../../src/change/file-diff.js';
import { withInlineTests } from '../../src/change/inline-tests.js';
import { unitsOf } from '../../src/change/units.js';

const codeOf = (path, before, after) => unitsOf([diffOf(path, before, after)], []);
const F = "function f(a) {\n  return g(a, 'x');\n}\n";

test.each([
  ['a method', 'a.js', '', 'class A {\n  size() {\n    return this.items.length;\n  }\n}', ['A.size']],
  ['a field that is a function', 'a.js', '', 'class A {\n  tax = (cents) => cents * 9;\n}', ['A.tax']],
  ['a default export', 'a.js', '', 'export default (cents) => cents * 9;', ['default']],
  ['a function with no result or condition', 'a.py', '', 'def book(state):\n    state.append(1)\n', ['book']],
  ['a top-level value', 'a.js', 'export const MOST = 10;', 'export const MOST = 20;', ['MOST']],
  ['brackets that matter', 'a.js', 'const f = (a) => (a + 1) * 2;', 'const f = (a) => a + 1 * 2;', ['f']],
  [
    'indentation that matters',
    'a.py',
    'def f(a):\n  if a:\n    g()\n  h()\n',
    'def f(a):\n  if a:\n    g()\n    h()\n',
    ['f'],
  ],
  ['a sample in the product', 'src/samples/a.js', '', F, ['f']],
  ['comments and layout', 'a.js', F, 'function f(a) {\n  // return 1;\n  return g(\n    a,\n    "x",\n  );\n}\n', []],
  ['types', 'a.ts', F, F.replace('(a)', '<T>(a: T): string'), []],
  ['a renamed function', 'a.js', F, F.replace('f(', 'first('), []],
  [
    'a call that follows a rename',
    'a.js',
    'const cost = () => 1;\nconst f = () => cost() + 1;',
    'const price = () => 1;\nconst f = () => price() + 1;',
    [],
  ],
  ['a new attribute', 'a.py', '', 'class A:\n    name = "a"\n', []],
  ['a changed attribute', 'a.py', 'class A:\n    most = 1\n', 'class A:\n    most = 2\n', ['A.most']],
  ['an overload', 'a.py', 'def f(a):\n    return a\n', '@t.overload\ndef f(a=1): ...\ndef f(a):\n    return a\n', []],
  ['deleted code', 'a.js', F, '', []],
  ['logging', 'a.js', F, F.replace('{', '{\n  if (a) console.log(a);'), []],
  ['__repr__', 'a.py', '', 'class A:\n    def __repr__(self):\n        return "A"\n', []],
  ['a version', 'a.py', '__version__ = "1"', '__version__ = "2"', []],
  ['a check of the platform', 'a.py', '', 'if sys.platform == "win32":\n    fix()\n', []],
  ['what the base marks as generated', 'a.js', '// @generated\n', `// @generated\n${F}`, []],
  ['what only the change marks so', 'a.js', '', `// @generated\n${F}`, ['f']],
  ['an example', 'packages/a/examples/a.js', '', F, []],
  ['a migration', 'app/migrations/0001.py', '', 'run()\n', []],
])('the units of %s', async (_, path, before, after, names) => {
  expect((await codeOf(path, before, after)).units.map(({ name }) => name)).toEqual(names);
});

test('code that moved to another file is no unit, and what was edited on the way is', async () => {
  const moved = async (text) => (await unitsOf([diffOf('a.js', F, ''), diffOf('b.js', '', text)], [])).units;
  expect(await moved(F)).toEqual([]);
  expect(await moved(F.replace('x', 'y'))).toMatchObject([{ name: 'f', isRewritten: true }]);
});

test('only changed statements take a fault', async () => {
  const { units } = await codeOf('a.js', F, F.replace('{', '{\n  if (!a) throw new Error();'));
  expect(units[0].sites.map(({ text }) => text)).toEqual(['!a', 'throw new Error();']);
});

test("a unit's digest survives comments and its place, and no edit of its code", async () => {
  const digestOf = async (text) => (await codeOf('a.js', '', text)).units.at(-1).digest;
  expect(await digestOf(`let b = 1;\n// Why.\n${F}`)).toBe(await digestOf(F));
  expect(await digestOf(F.replace('x', 'y'))).not.toBe(await digestOf(F));
});

test('a file is only retyped if its types differ and its code does not', async () => {
  const retyped = async (after) => (await codeOf('a.ts', F, after)).onlyRetyped;
  expect(await retyped(F.replace('(a)', '(a: string)'))).toEqual(['a.ts']);
  expect(await retyped(F.replace('(a)', '(a: string, b)'))).toEqual([]);
  expect(await retyped(`// A comment.\n${F}`)).toEqual([]);
});

const rust = (code, expected) =>
  `/// ${'```'}\n/// is(${expected});\n/// ${'```'}\npub fn f() { ${code} }\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn a() { is(${expected}) }\n}\n`;
const python = (code, expected) => `def f():\n    '''\n    >>> f()\n    ${expected}\n    '''\n    return ${code}\n`;

test.each([
  ['a.rs', rust],
  ['a.py', python],
])('the tests inside %s change sides apart from its code', async (path, file) => {
  const mixed = (now) => withInlineTests([{ path, old: file(1, 1), now }]);
  expect(await mixed(file(2, 2))).toMatchObject([{ newSource: file(2, 1), newTests: file(1, 2) }]);
  expect(await mixed(file(2, 1))).toEqual([]);
});

test('a doctest that is deleted with its docstring comes back for the tests of the base', async () => {
  const [{ newSource }] = await withInlineTests([{ path: 'a.py', old: python(1, 1), now: 'def f():\n    return 2\n' }]);
  expect(newSource).toBe(python(2, 1));
});
