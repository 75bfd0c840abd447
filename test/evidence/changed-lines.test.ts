import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { repositoryPaths } from '../../src/evidence/tables/report-paths.js';
import { Project } from '../support/project.js';

const lcov = (path, hits) =>
  `SF:${path}\n${Object.entries(hits)
    .map(([line, count]) => `DA:${line},${count}\n`)
    .join('')}end_of_record\n`;

async function judge(pack, base, change, report, more = {}) {
  const project = Project.create(base)
    .write(change)
    .write({ 'out/report': report, ...more });
  const baseline = Object.keys(more);
  return (await project.connect()).call('evaluate_gates', {
    packs: [pack],
    evidence: ['out/report'],
    ...(baseline.length > 0 && { baseline }),
  });
}

const JAVA = (value) => `class A {\n  int f() {\n    return g(1,\n      ${value});\n  }\n}\n`;
const jacoco = (lines) =>
  `<report name="r"><package name="shop"><sourcefile name="A.java">${lines}</sourcefile></package></report>`;
const GO = 'package a\n\nfunc F(n int) int {\n\t// Why.\n\tif n < 0 {\n\t\treturn 0\n\t}\n\treturn n\n}\n';
const goProfile = (hits) =>
  `mode: set\nexample.invalid/m/v2/a/a.go:3.19,5.11 1 1\nexample.invalid/m/v2/a/a.go:5.11,7.3 1 ${hits}\nexample.invalid/m/v2/a/a.go:8.2,8.10 1 1\n`;

test.each([
  [
    'a later line of a JavaScript call that never ran',
    { 'a.js': 'go();\nrun(1,\n  2);\n' },
    { 'a.js': 'go();\nrun(1,\n  3);\n' },
    lcov('a.js', { 1: 1, 2: 0 }),
    'HOLD',
  ],
  [
    'a later line of one that ran',
    { 'a.js': 'run(1,\n  2);\n' },
    { 'a.js': 'run(1,\n  3);\n' },
    lcov('a.js', { 1: 1 }),
    'PROMOTE',
  ],
  [
    'a later line of a Java statement',
    { 'm/src/main/java/shop/A.java': JAVA(2) },
    { 'm/src/main/java/shop/A.java': JAVA(3) },
    jacoco('<line nr="1" ci="1"/><line nr="3" mi="4" ci="0"/>'),
    'HOLD',
  ],
  [
    'the same, run',
    { 'm/src/main/java/shop/A.java': JAVA(2) },
    { 'm/src/main/java/shop/A.java': JAVA(3) },
    jacoco('<line nr="3" ci="4"/>'),
    'PROMOTE',
  ],
  [
    'a report of counters alone',
    {},
    { 'shop/A.java': JAVA(3) },
    jacoco('<counter type="LINE" missed="0" covered="2"/>'),
    'HOLD',
  ],
  [
    'lines that c8 calls covered under a new exclusion',
    {},
    { 'a.js': '/* c8 ignore start */\nrun();\nmore();\n/* c8 ignore stop */\n' },
    lcov('a.js', { 1: 1, 2: 1, 3: 1, 4: 1 }),
    'HOLD',
  ],
  [
    'an edit under an old exclusion',
    { 'a.py': 'x = 1\nif x:  # pragma: no cover\n    go(1)\n' },
    { 'a.py': 'x = 1\nif x:  # pragma: no cover\n    go(2)\n' },
    lcov('a.py', { 1: 1 }),
    'PROMOTE',
  ],
  [
    'a branch under a new comment that leaves it out',
    { 'a.js': 'go();\n' },
    { 'a.js': 'go();\n/* istanbul ignore if */\nif (x) {\n  launch();\n  boom();\n}\n' },
    lcov('a.js', { 1: 1, 3: 1 }),
    'HOLD',
  ],
  [
    "a report of a dependency's archived file with the same tail",
    { 'src/a.js': 'go();\n' },
    { 'src/a.js': 'go(1);\n' },
    lcov('/home/ci/.yarn/cache/z.zip/src/a.js', { 1: 1 }),
    'HOLD',
  ],
  [
    'a report that lists the file and none of its new lines',
    { 'a.js': 'go();\n' },
    { 'a.js': 'go();\nmore();\n' },
    lcov('a.js', { 1: 1 }),
    'HOLD',
  ],
  [
    'a covered file that was only renamed, beside new code that never ran',
    { 'old.js': 'a();\nb();\nc();\nd();\ne();\n' },
    { 'old.js': null, 'new.js': 'a();\nb();\nc();\nd();\ne();\n', 'b.js': 'x();\n' },
    lcov('new.js', { 1: 1, 2: 1, 3: 1, 4: 1, 5: 1 }) + lcov('b.js', { 1: 0 }),
    'HOLD',
  ],
  [
    'a docstring and an import',
    { 'a.py': 'x = 1\n' },
    { 'pkg/__init__.py': '"""A package.\n\nOf things.\n"""\nimport os\n' },
    lcov('a.py', { 1: 1 }),
    'PROMOTE',
  ],
  ['a Go branch that never ran', { 'go.mod': 'module example.invalid/m/v2\n' }, { 'a/a.go': GO }, goProfile(0), 'HOLD'],
  [
    'a Go function that ran whole',
    { 'go.mod': 'module example.invalid/m/v2\n' },
    { 'a/a.go': GO },
    goProfile(1),
    'PROMOTE',
  ],
  [
    "another Go module's file of the same name",
    { 'go.mod': 'module example.invalid/other\n' },
    { 'a/a.go': GO },
    goProfile(1),
    'HOLD',
  ],
  [
    'hits from an old SimpleCov run',
    {},
    { 'a.rb': 'go\n' },
    {
      old: { coverage: { '/ci/a.rb': [1] }, timestamp: 1000 },
      fresh: { coverage: { '/ci/a.rb': { lines: [0] } }, timestamp: 9000 },
    },
    'HOLD',
  ],
])('changed-line coverage of %s', async (_, base, change, report, decision) => {
  expect((await judge('core:coverage/changed-lines', base, change, report)).decision).toBe(decision);
});

test.each([
  [['/ci/src/a.js', '/ci/node_modules/x/lib/b.js'], {}, 'out/lcov.info', [['src/a.js'], []]],
  [['webpack:/shop/src/a.js', '../../lib/b.js'], {}, 'out/lcov.info', [['src/a.js'], ['lib/b.js']]],
  [['/here/src/a.js', '/here/build/lib/b.js'], {}, 'out/lcov.info', [['src/a.js'], []]],
  [['src/a.js', 'copy/lib/b.js'], {}, 'out/lcov.info', [['src/a.js'], []]],
  [['src/index.js'], {}, 'coverage/two.info', [['packages/two/src/index.js']]],
  [['src/index.js'], {}, 'out/lcov.info', [['packages/one/src/index.js', 'packages/two/src/index.js']]],
  [['index.js'], { roots: ['C:\\ci\\packages\\one\\src'] }, 'out/c.xml', [['packages/one/src/index.js']]],
  [['/build/src/only.js'], {}, 'out/lcov.info', [['packages/one/src/only.js']]],
])('the paths %j, with %j in %s, map to %j', (paths, hints, report, expected) => {
  const files = [
    'src/a.js',
    'lib/b.js',
    'packages/one/src/index.js',
    'packages/one/src/only.js',
    'packages/two/src/index.js',
  ];
  const mapped = repositoryPaths({ paths: files, read: () => '' }, '/here')(paths, hints, report);
  expect(paths.map((path) => mapped.get(path) ?? [])).toEqual(expected);
});

const MUTATION = 'core:mutation/changed-lines';
const STRYKER = readFileSync('fixtures/mutation/stryker.json', 'utf8');
const TAX = JSON.parse(STRYKER).files['src/tax.js'].source;
const editing = (from, to) => [{ 'src/tax.js': TAX.replace(from, to) }, { 'src/tax.js': TAX }];

test("a Stryker report gives Stryker's own counts, and only mutants on changed lines are judged", async () => {
  const agent = await Project.create().write({ 'out/m.json': STRYKER }).connect();
  expect((await agent.call('inspect_evidence', { evidence: ['out/m.json'] })).files[0]).toMatchObject({
    provider: 'mutation/v1',
    counts: { detected: 7, undetected: 7, ignored: 1 },
  });
  expect((await judge(MUTATION, ...editing('round', 'ceil'), STRYKER)).decision).toBe('PROMOTE');
  const held = await judge(MUTATION, ...editing('> 100', '> 10'), STRYKER);
  expect([held.decision, held.next.join()]).toEqual(['HOLD', expect.stringContaining('src/tax.js:9: No test noticed')]);
});

test('a mutation run that is unfinished, of other source, or with more ignored than its baseline holds', async () => {
  const change = editing('round', 'ceil');
  expect((await judge(MUTATION, ...change, STRYKER.replace('Survived', 'Pending'))).findings).toEqual(['partial-run']);
  expect((await judge(MUTATION, change[1], change[0], STRYKER)).decision).toBe('HOLD');
  expect((await judge(MUTATION, change[0], { ...change[1], 'src/new.js': 'launch();\n' }, STRYKER)).decision).toBe(
    'HOLD',
  );
  expect(
    (await judge(MUTATION, ...change, STRYKER, { 'out/before.json': STRYKER.replace('"Ignored"', '"Survived"') }))
      .decision,
  ).toBe('HOLD');
});

test.each([
  [['KILLED', 'TIMED_OUT', 'NON_VIABLE'], 'PROMOTE'],
  [['RUN_ERROR', 'KILLED', 'NO_COVERAGE'], 'HOLD'],
  [['KILLED', 'STARTED'], 'HOLD'],
])('PIT mutants that are %j give %s', async (statuses, decision) => {
  const mutation = (status) =>
    `<mutation detected='true' status='${status}'><sourceFile>A.java</sourceFile><mutatedClass>shop.A$Inner</mutatedClass><lineNumber>4</lineNumber></mutation>`;
  const file = (value) => ({ 'src/main/java/shop/A.java': JAVA(value) });
  expect(
    (
      await judge(
        MUTATION,
        file(2),
        file(3),
        `<mutations partial="true">${statuses.map(mutation).join('')}</mutations>`,
      )
    ).decision,
  ).toBe(decision);
});
