import { describe, expect, test } from 'vitest';
import { changedCode } from '../../src/change/code-lines.js';
import { diffOf } from '../../src/change/file-diff.js';
import { importedAmong } from '../../src/change/imports.js';
import { editedBodies } from '../../src/change/test-bodies.js';
import { unitsOf } from '../../src/change/units.js';
import { FaultTree } from '../../src/experiments/fault-trials.js';
import { LANGUAGES, languageOf } from '../../src/languages/languages.js';
import { parses } from '../../src/languages/parser.js';

// Each sample imports a helper, and has one test whose only line that says CHECK is an assertion.

const script = (extension, type = '') => ({
  path: `test/a.${extension}`,
  helper: `kit/help.${extension}`,
  text: `import { is } from '../kit/help.js';\ntest('a', () => {\n  is(CHECK);\n});\n`,
  body: "test('a',()=>{is(NEW);",
  product: `// é\nexport function f(n${type}) {\n  if (n > 1) return n * 2;\n}\n`,
});
const SAMPLES = {
  JavaScript: script('js'),
  TypeScript: script('ts', ': number'),
  TSX: script('tsx', ': number'),
  Python: {
    path: 'tests/test_a.py',
    helper: 'kit/help.py',
    text: 'from kit import help\n\n@mark\ndef test_a():\n    assert CHECK\n',
    body: 'deftest_a():assertNEW',
    product: '# é\ndef f(n):\n    if n > 1: return n * 2\n',
  },
  Go: {
    path: 'a_test.go',
    helper: 'kit/help.go',
    text: 'package a\nimport "example.invalid/a/kit"\nfunc TestA(t *T) {\n\tis(CHECK)\n}\n',
    body: 'funcTestA(t*T){is(NEW)',
    product: 'package a\nfunc F(n int) int {\n\tif n > 1 {\n\t\tg()\n\t}\n\treturn n * 2\n}\n',
  },
  Java: {
    path: 'src/test/ATest.java',
    helper: 'src/test/kit/Help.java',
    text: 'import kit.Help;\nclass ATest {\n  @Test\n  void a() {\n    is(CHECK);\n  }\n}\n',
    body: 'voida(){is(NEW);',
    product: 'class A {\n  int f(int n) {\n    if (n > 1) { g(); }\n    return n * 2;\n  }\n}\n',
  },
  Ruby: {
    path: 'spec/a_spec.rb',
    helper: 'kit/help.rb',
    text: "require_relative '../kit/help'\nit 'a' do\n  is(CHECK)\nend\n",
    body: "it'a'dois(NEW)",
  },
  Rust: {
    path: 'tests/a.rs',
    text: '#[test]\nfn a() {\n    assert!(CHECK);\n}\n',
    body: 'fna(){assert!(NEW);',
    product:
      'fn f(n: u8) -> u8 {\n    if n > 1 { g(); }\n    n * 2\n}\n#[cfg(test)]\nmod tests {\n    fn a() { g(); }\n}\n',
  },
};

describe.each(LANGUAGES)('$name', (language) => {
  const { path, helper, text, body, product } = SAMPLES[language.name];
  const source = path.replace(/.*\./, 'src/f.');

  test('is found by its files, and by no earlier member', () => expect(languageOf(path)).toBe(language));

  test('finds what became of the test that failed at a line', async () => {
    const place = `${path}:${text.slice(0, text.indexOf('CHECK')).split('\n').length}`;
    const bodyAt = await editedBodies([diffOf(path, text, `\n${text.replace('CHECK', 'NEW')}`)], [place]);
    expect([bodyAt(place), bodyAt(`${path}:1`)]).toEqual([body, '']);
  });

  test.runIf(language.imports)('finds the file that an import names, and no other', async () => {
    const others = [helper.replace('kit', 'other')];
    expect(await importedAmong([helper, ...others], [path], () => text)).toEqual([helper]);
  });

  test.runIf(language.statements)('tells statements from comments', async () => {
    const { statements } = await changedCode(diffOf(source, '', product));
    expect([statements.has(1), statements.get(3)]).toEqual([false, { first: 3, last: 3, isExecutable: true }]);
  });

  test.runIf(language.faults?.variants)(
    'has faults of which every variant parses, and none while they are off',
    async () => {
      const { units } = await unitsOf([diffOf(source, '', product)], []);
      const tree = new FaultTree(units);
      expect([units.flatMap(({ sites }) => sites.map(({ kind }) => kind)), tree.spec().edits]).toEqual([
        ['condition', 'drop', 'return'],
        [],
      ]);
      for (const site of units[0].sites)
        for (let mode = 0; mode < site.variants; mode++)
          expect(await parses(language, tree.spec({ site, mode }).edits[0].text)).toBe(true);
    },
  );

  test.runIf(language.faults?.switches)('has faults that still parse', async () => {
    const { units } = await unitsOf([diffOf(source, '', product)], []);
    expect(
      units.map(({ name, sites }) => [name, sites.map(({ kind, text, line }) => `${line} ${kind} ${text}`)]),
    ).toEqual([['f', ['3 condition n > 1', '3 fine n > 1', '3 fine 1', '3 return n * 2', '3 fine 2']]]);
    expect(await parses(language, new FaultTree(units).spec().edits[0].text)).toBe(true);
  });
});

test.each([
  ['A.cs', 'has no parser'],
  ['a.js', 'does not parse'],
])('an approval of a test is bound to all of %s, which %s', async (path) => {
  const bodyAt = await editedBodies([diffOf(path, 'old\n', 'all of\nit (\n')], [`${path}:1`]);
  expect(bodyAt(`${path}:1`)).toBe('allofit(');
});
