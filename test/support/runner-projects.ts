import { execFileSync } from 'node:child_process';
import { mkdirSync, symlinkSync } from 'node:fs';
import { delimiter, join, resolve } from 'node:path';
import { lacks } from './processes.js';
import { install } from './starter.js';

// Each project doubles 21. Its source says "* 2", one test expects 42, and another is skipped.

export const env = { PATH: [resolve('node_modules/.bin'), process.env.PATH].join(delimiter) };
const run = (project, program, ...args) =>
  execFileSync(program, args, { cwd: project.root, env: { ...process.env, ...env }, encoding: 'utf8' });
const DOUBLE = 'exports.double = (n) => n * 2;\n';
export const commonTest = (from, head = '') =>
  `${head}const { double } = require('${from}');\nit('doubles', () => require('assert').strictEqual(double(21), 42));\nit.skip('later', () => {});\n`;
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
const PROGRAMS = resolve('fixtures/programs/node_modules');
const withProgram = (script, file, text) => ({
  skip: lacks('test', '-d', PROGRAMS),
  files: {
    ...npm(script),
    '.gitignore': 'node_modules\n',
    'lib.js': DOUBLE,
    [file]: `const { double } = require('../lib');\n${text}\n`,
  },
  setUp: (project) => symlinkSync(PROGRAMS, join(project.root, 'node_modules')),
});
const tapTests = (name) =>
  `const { test } = require('${name}');\ntest('doubles', (t) => { t.equal(double(21), 42); t.end(); });\ntest('later', (t) => { t.ok(0, 'later', { skip: true }); t.end(); });`;
const unitTests = (from) =>
  `import unittest\nfrom ${from} import TestCase\nfrom shop import double\n\n\nclass Shop(TestCase):\n    def test_doubles(self):\n        """Twice."""\n        print("noise")\n        self.assertEqual(double(21), 42)\n\n    @unittest.skip("later")\n    def test_later(self):\n        pass\n`;
const PLAIN_PYTHON = { 'shop.py': 'def double(n):\n    return n * 2\n', 'tests/__init__.py': '' };
const RUBY = { 'lib/shop.rb': 'def twice(n)\n  n * 2\nend\n' };
const PYTHON = {
  'pyproject.toml': '[project]\nname = "shop"\nversion = "1"\n',
  'src/shop/__init__.py': 'def double(n):\n    return n * 2\n',
  'tests/test_shop.py':
    'import pytest\nfrom shop import double\n\n\ndef test_doubles():\n    assert double(21) == 42\n\n\ndef test_later():\n    pytest.skip()\n',
};
const noPytest = lacks('python3', '-m', 'pytest', '--version');
const DEBIAN_MAVEN = '/usr/share/maven-repo';
const plugin = (name, version) =>
  `<plugin><artifactId>maven-${name}-plugin</artifactId><version>${version}</version></plugin>`;

export const PROJECTS = {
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
      'a.test.js':
        "import { double } from './lib.js';\nit('doubles', () => expect(double(21)).toBe(42));\nit.skip('later', () => {});\n",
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
  AVA: withProgram(
    'ava',
    'test/a.js',
    "const test = require('ava');\ntest('doubles', (t) => t.is(double(21), 42));\ntest.skip('later', () => {});",
  ),
  tape: withProgram('tape "test/*.js" | tap-spec', 'test/a.js', tapTests('tape')),
  'node-tap': withProgram('tap --no-coverage test/*.js', 'test/a.js', tapTests('tap')),
  Bun: withProgram(
    'bun test',
    'test/a.test.js',
    "test('doubles', () => expect(double(21)).toBe(42));\ntest.skip('later', () => {});",
  ),
  unittest: { skip: lacks('python3'), files: { ...PLAIN_PYTHON, 'tests/test_shop.py': unitTests('unittest') } },
  Django: {
    skip: lacks('/usr/bin/python3', '-c', 'import django, venv'),
    files: {
      ...PLAIN_PYTHON,
      '.gitignore': '.venv/\n',
      'settings.py': 'SECRET_KEY = "none"\nDATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3"}}\n',
      'manage.py':
        'import os\nfrom django.core.management import execute_from_command_line\nos.environ["DJANGO_SETTINGS_MODULE"] = "settings"\nexecute_from_command_line()\n',
      'tests/test_shop.py': unitTests('django.test'),
    },
    setUp: (project) =>
      run(project, '/usr/bin/python3', '-m', 'venv', '--system-site-packages', '--without-pip', '.venv'),
  },
  RSpec: {
    skip: lacks('rspec', '--version'),
    files: {
      ...RUBY,
      'spec/shop_spec.rb':
        "require 'shop'\nRSpec.describe 'Shop' do\n  it('doubles') { expect(twice(21)).to eq 42 }\n  xit('later') {}\nend\n",
    },
  },
  Minitest: {
    skip: lacks('ruby', '-rminitest', '-e', ''),
    files: {
      ...RUBY,
      'test/shop_test.rb':
        "require 'minitest/autorun'\nrequire 'shop'\nclass ShopTest < Minitest::Test\n  def test_doubles\n    puts 'noise'\n    assert_equal 42, twice(21)\n  end\n\n  def test_later\n    skip\n  end\nend\n",
    },
  },
  PHPUnit: {
    skip: lacks('phpunit', '--version'),
    files: {
      'phpunit.xml':
        '<phpunit><testsuites><testsuite name="all"><directory>tests</directory></testsuite></testsuites></phpunit>',
      'src/shop.php': '<?php\nfunction twice($n) { return $n * 2; }\n',
      'tests/ShopTest.php':
        "<?php\nrequire __DIR__ . '/../src/shop.php';\nclass ShopTest extends PHPUnit\\Framework\\TestCase {\n  function testDoubles() { $this->assertSame(42, twice(21)); }\n  function testLater() { $this->markTestSkipped(); }\n}\n",
    },
  },
  CTest: {
    skip: lacks('ctest', '--version'),
    files: {
      'CMakeLists.txt':
        'cmake_minimum_required(VERSION 3.21)\nproject(shop C)\nenable_testing()\nadd_executable(check tests/check.c shop.c)\nadd_test(doubles check)\nadd_test(later check)\nset_tests_properties(later PROPERTIES DISABLED ON)\n',
      'shop.c': 'int twice(int n) { return n * 2; }\n',
      'tests/check.c':
        '#include <stdio.h>\nint twice(int);\nint main(void) {\n  int want = 42;\n  printf("tests/check.c:%d: %d against %d\\n", __LINE__, twice(21), want);\n  return twice(21) != want;\n}\n',
    },
  },
  Go: {
    skip: lacks('go', 'version'),
    files: {
      'go.mod': 'module example.invalid/shop\n\ngo 1.19\n',
      'shop.go': 'package shop\n\nfunc Double(n int) int { return n * 2 }\n',
      'shop_test.go':
        'package shop\n\nimport "testing"\n\nfunc TestDoubles(t *testing.T) {\n\tif got, want := Double(21), 42; got != want {\n\t\tt.Errorf("got %d, want %d", got, want)\n\t}\n}\n\nfunc TestLater(t *testing.T) { t.Skip() }\n',
    },
  },
  'Cargo, with a workspace': {
    skip: lacks('cargo'),
    files: {
      'Cargo.toml': '[package]\nname = "shop"\nversion = "1.0.0"\n\n[workspace]\nmembers = ["maths"]\n',
      'src/lib.rs': '',
      'maths/Cargo.toml': '[package]\nname = "maths"\nversion = "1.0.0"\nedition = "2021"\n',
      'maths/src/lib.rs': 'pub fn double(n: u32) -> u32 { n * 2 }\n',
      'maths/tests/a.rs':
        '#[test]\nfn doubles() { assert_eq!(maths::double(21), 42); }\n#[test]\n#[ignore]\nfn later() {}\n',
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
        'public class ShopTest {\n  @org.junit.Test public void doubles() { org.junit.Assert.assertEquals(42, Shop.twice(21)); }\n  @org.junit.Test @org.junit.Ignore public void later() {}\n}\n',
    },
    // Debian's Surefire waits ten seconds for a forked JVM, in every run.
    setUp: (project) => project.write({ '.mvn/maven.config': `-o -DforkCount=0 -Dmaven.repo.local=${DEBIAN_MAVEN}\n` }),
  },
};
