import { execFileSync } from 'node:child_process';
import { mkdirSync, symlinkSync } from 'node:fs';
import { delimiter, join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { linuxLevels } from '../support/confinement.js';
import { lacks } from '../support/processes.js';
import { Project } from '../support/project.js';
import { init, install, replace, withStarter } from '../support/starter.js';

// Each project doubles 21. Its source says "* 2", and its test expects 42.

const env = { PATH: [resolve('node_modules/.bin'), process.env.PATH].join(delimiter) };
const run = (project, program, ...args) =>
  execFileSync(program, args, { cwd: project.root, env: { ...process.env, ...env }, encoding: 'utf8' });
const DOUBLE = 'exports.double = (n) => n * 2;\n';
const commonTest = (from, head = '') =>
  `${head}const { double } = require('${from}');\nit('doubles', () => require('assert').strictEqual(double(21), 42));\n`;
const NODE_IT = "const { it } = require('node:test');\n";
const npm = (script, more = {}) => ({
  '.gitignore': 'node_modules/\ndist/\n',
  'package.json': { name: 'shop', scripts: { test: script }, ...more },
});
const workspace = (version) => ({
  'packages/maths/package.json': { name: '@shop/maths', version: '1.0.0' },
  'packages/maths/index.js': DOUBLE,
  'packages/app/package.json': {
    name: 'app',
    scripts: { test: 'node --test' },
    dependencies: { '@shop/maths': version },
  },
  'packages/app/test/app.test.js': commonTest('@shop/maths', NODE_IT),
});
const PYTHON = {
  'pyproject.toml': '[project]\nname = "shop"\nversion = "1"\n',
  'src/shop/__init__.py': 'def double(n):\n    return n * 2\n',
  'tests/test_shop.py': 'from shop import double\n\n\ndef test_doubles():\n    assert double(21) == 42\n',
};
const noPytest = lacks('python3', '-m', 'pytest', '--version');
const DEBIAN_MAVEN = '/usr/share/maven-repo';
const plugin = (name, version) =>
  `<plugin><artifactId>maven-${name}-plugin</artifactId><version>${version}</version></plugin>`;

const PROJECTS = {
  'node --test, with a glob': {
    files: {
      ...npm('NODE_ENV=test node --test checks/*.test.js'),
      'lib.js': DOUBLE,
      'checks/a.test.js': commonTest('../lib', NODE_IT),
    },
  },
  Vitest: {
    files: {
      ...npm('vitest --globals'),
      'lib.js': 'export const double = (n) => n * 2;\n',
      'a.test.js': "import { double } from './lib.js';\nit('doubles', () => expect(double(21)).toBe(42));\n",
    },
    setUp: (project) => install(project, 'vitest'),
  },
  Jest: {
    files: { ...npm('jest --watch'), 'lib.js': DOUBLE, 'a.test.js': commonTest('./lib') },
    setUp: (project) => install(project, 'jest'),
  },
  'Mocha, with its own folder': {
    files: { ...npm('mocha --recursive -R dot spec'), 'lib.js': DOUBLE, 'spec/deep/a.js': commonTest('../../lib') },
    setUp: (project) => install(project, 'mocha'),
  },
  'TypeScript built to dist': {
    files: {
      ...npm('node --test test/', { scripts: { build: 'tsc', test: 'node --test' } }),
      'tsconfig.json': {
        compilerOptions: { outDir: 'dist', rootDir: 'lib', module: 'nodenext', strict: true, types: [] },
        include: ['lib'],
      },
      'lib/index.ts': 'export const double = (n: number): number => n * 2;\n',
      'test/a.test.js': commonTest('../dist/index.js', NODE_IT),
    },
    setUp: (project) => install(project, 'typescript', 'tsc'),
  },
  'npm workspaces': {
    files: { ...npm('npm test --workspaces --if-present', { workspaces: ['packages/*'] }), ...workspace('*') },
    setUp(project) {
      mkdirSync(join(project.root, 'node_modules/@shop'), { recursive: true });
      symlinkSync('../../packages/maths', join(project.root, 'node_modules/@shop/maths'));
    },
  },
  'pnpm workspaces': {
    files: { ...npm('pnpm -r test'), 'pnpm-workspace.yaml': 'packages: [packages/*]\n', ...workspace('workspace:*') },
    setUp: (project) => run(project, 'pnpm', 'install', '--offline', '--store-dir', join(project.home, 'store')),
  },
  'pytest, in a virtual environment with an editable install': {
    skip: noPytest,
    files: { ...PYTHON, '.gitignore': '.venv/\n' },
    setUp(project) {
      run(project, 'python3', '-m', 'venv', '--system-site-packages', '--without-pip', '.venv');
      const site = run(
        project,
        '.venv/bin/python',
        '-c',
        'import sysconfig; print(sysconfig.get_path("purelib"))',
      ).trim();
      project.write({ [join(site.slice(project.root.length), '__editable__.shop.pth')]: `${project.root}/src\n` });
    },
    // Only the install leads to the source.
    edit: (policy) => delete policy.commands.pytest.env.PYTHONPATH,
  },
  Go: {
    skip: lacks('go', 'version'),
    files: {
      'go.mod': 'module example.invalid/shop\n\ngo 1.19\n',
      'shop.go': 'package shop\n\nfunc Double(n int) int { return n * 2 }\n',
      'shop_test.go':
        'package shop\n\nimport "testing"\n\nfunc TestDoubles(t *testing.T) {\n\tif got, want := Double(21), 42; got != want {\n\t\tt.Errorf("got %d, want %d", got, want)\n\t}\n}\n',
    },
  },
  'Cargo, with a workspace': {
    skip: lacks('cargo'),
    files: {
      'Cargo.toml': '[package]\nname = "shop"\nversion = "1.0.0"\n\n[workspace]\nmembers = ["maths"]\n',
      'src/lib.rs': '',
      'maths/Cargo.toml': '[package]\nname = "maths"\nversion = "1.0.0"\nedition = "2021"\n',
      'maths/src/lib.rs': 'pub fn double(n: u32) -> u32 { n * 2 }\n',
      'maths/tests/a.rs': '#[test]\nfn doubles() { assert_eq!(maths::double(21), 42); }\n',
    },
  },
  Maven: {
    skip: lacks('mvn') || lacks('test', '-d', `${DEBIAN_MAVEN}/org/apache/maven/surefire/surefire-junit4`),
    files: {
      'pom.xml': `<project><modelVersion>4.0.0</modelVersion><groupId>shop</groupId><artifactId>shop</artifactId><version>1</version>
        <properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties>
        <dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency></dependencies>
        <build><plugins>${plugin('resources', '3.3.0')}${plugin('compiler', '3.10.1')}${plugin('surefire', '2.22.3')}</plugins></build></project>`,
      'src/main/java/Shop.java': 'class Shop { static int twice(int n) { return n * 2; } }\n',
      'src/test/java/ShopTest.java':
        'public class ShopTest {\n  @org.junit.Test public void doubles() { org.junit.Assert.assertEquals(42, Shop.twice(21)); }\n}\n',
    },
    setUp: (project) => project.write({ '.mvn/maven.config': `-o -Dmaven.repo.local=${DEBIAN_MAVEN}\n` }),
  },
};

const levels = await linuxLevels();

for (const [name, { files, setUp, edit, skip }] of Object.entries(PROJECTS)) {
  test.skipIf(skip)(`init, a pass, a failure and a hidden regression with ${name}`, async () => {
    const project = Project.create({ 'src/app.js': null, ...files });
    setUp?.(project);
    await withStarter(project, edit);
    const pathWith = (text) =>
      Object.keys(files).find((path) => String(files[path]).includes(text) && !path.endsWith('.xml'));
    const evaluate = async (level = '') => {
      const { json, stdout, stderr } = await project.spawn(['evaluate'], {
        env: { ...env, GATEWRIGHT_CONFINEMENT: level },
      });
      expect(json, stdout + stderr).toBeDefined();
      return { ...json, said: stdout };
    };

    const passed = await evaluate();
    expect(passed, passed.said).toMatchObject({ decision: 'PROMOTE', provenance: 'executed' });
    expect(project.git('status', '--porcelain').replace('?? Cargo.lock', '')).toBe('');

    replace(project, pathWith('* 2'), '* 2', '* 3');
    const failed = await evaluate();
    expect(failed, failed.said).toMatchObject({
      decision: 'ROLLBACK',
      failures: [{ test: expect.stringMatching(/doubles/i), at: expect.stringMatching(/\.\w+:\d+$/) }],
    });
    expect(failed.failures[0].message).toMatch(/63.*42|42.*63/);

    replace(project, pathWith('42'), '42', '63');
    for (const level of levels.length > 0 ? levels : ['']) {
      const hidden = await evaluate(level);
      expect(hidden, hidden.said).toMatchObject({
        decision: 'HOLD',
        needsHuman: true,
        findings: ['expectation-changed'],
        ...(level && { confinement: level }),
      });
    }
  });
}

test('a Jest suite that fails to load is a failure with its error', async () => {
  const project = await withStarter(
    install(Project.create({ ...PROJECTS.Jest.files, 'b.test.js': commonTest('./lib') }), 'jest'),
  );
  const { json } = await replace(project, 'b.test.js', './lib', './gone').spawn(['evaluate']);
  expect(json).toMatchObject({
    decision: 'ROLLBACK',
    failures: [{ message: expect.stringContaining("Cannot find module './gone'") }],
  });
});

test('a build that fails is a plain failure, and probes get through a strict one', async () => {
  const { files, setUp } = PROJECTS['TypeScript built to dist'];
  const project = await withStarter(setUp(Project.create(files)));
  const broken = await replace(project, 'lib/index.ts', 'n * 2', 'String(n)').spawn(['evaluate']);
  expect(broken.json).toMatchObject({
    decision: 'ROLLBACK',
    failures: [{ at: 'lib/index.ts:1', message: expect.stringContaining('TS2322') }],
  });
  const mended = await replace(project, 'lib/index.ts', 'String(n)', 'n + n').spawn([
    'evaluate',
    '--intent',
    'refactor',
  ]);
  expect(mended.json).toMatchObject({ decision: 'PROMOTE', probes: { tried: 1, noticed: 1 } });
});

test('init --check runs the tests once, and says what it found', async () => {
  const project = Project.create(PROJECTS['node --test, with a glob'].files);
  expect(await init(project, '--check')).toMatchObject({
    code: 0,
    json: { ok: true, tests: { passed: 1, failed: 0 } },
  });
  replace(project, 'lib.js', '* 2', "* 3; require('fs').writeFileSync('log.txt', '')");
  const { code, json } = await init(project, '--check');
  expect([code, json.problems]).toEqual([
    3,
    [expect.stringContaining('core:tests/no-new-failures'), expect.stringContaining('log.txt')],
  ]);
});
