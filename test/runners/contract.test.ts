import { describe, expect, test } from 'vitest';
import { matcher } from '../../src/core/globs.js';
import { outputsOf, parsePolicy } from '../../src/policy/policy.js';
import { suitesOf } from '../../src/runners/proposing/suites.js';
import { addedArgsOf, RUNNERS, runnerOf } from '../../src/runners/runners.js';
import { projectOf } from '../support/files.js';

// real-programs.slow.test.ts runs what these propose.

const script = (test) => ({ files: { 'package.json': { scripts: { test } } }, test: 'src/a.test.js' });
const SAMPLES = {
  vitest: script('vitest --watch'),
  jest: script('jest --watch'),
  mocha: script('mocha --watch'),
  node: script('node --test --watch'),
  ava: script('ava --watch'),
  tape: script('tape "src/*.test.js"'),
  tap: script('tap --watch'),
  bun: script('bun test --watch'),
  django: { files: { 'manage.py': 'import django', 'shop/tests.py': '' }, test: 'shop/tests.py' },
  unittest: { files: { 'test_a.py': 'import unittest' }, test: 'test_a.py' },
  rspec: { files: { 'spec/a_spec.rb': '' }, test: 'spec/a_spec.rb' },
  minitest: { files: { 'test/a_test.rb': '', Gemfile: '' }, test: 'test/a_test.rb' },
  phpunit: { files: { 'phpunit.xml.dist': '' }, test: 'tests/ATest.php' },
  ctest: { files: { 'CMakeLists.txt': 'enable_testing()' }, test: 'tests/a.c' },
  pytest: { files: { 'pyproject.toml': '' }, test: 'shop/test_a.py' },
  go: { files: { 'go.mod': '' }, test: 'a_test.go' },
  maven: { files: { 'pom.xml': '', mvnw: '' }, test: 'src/test/java/A.java' },
  gradle: { files: { 'build.gradle': '' }, test: 'src/test/kotlin/A.kt' },
  cargo: { files: { 'Cargo.toml': '' }, test: 'tests/a.rs' },
  dotnet: { files: { 'Checks/Checks.csproj': 'IsTestProject' }, test: 'Checks/A.cs' },
};

describe.each(RUNNERS)('$name', async (runner) => {
  const { files, test: testFile } = SAMPLES[runner.name];
  const suites = await suitesOf(projectOf(files));
  const [{ tests, namedFiles = [] }] = suites;
  const [command] = Object.values(tests);

  test('is the one runner of its project', () => {
    expect(suites).toMatchObject([{ runners: [runner], toolchain: runner.toolchain }]);
  });

  test('proposes a valid command that writes a report, and does not watch', () => {
    expect(parsePolicy({ commands: tests }, 'The policy').commands).toEqual(tests);
    expect([outputsOf(command).length, command.argv.includes('--watch')]).toEqual([1, false]);
  });

  test('is recognised by that command, or by its name', () => {
    expect([runnerOf(command), runnerOf({ argv: ['make'], runner: runner.name })]).toEqual([runner, runner]);
  });

  test('has its tests on the test side, and no source', () => {
    const paths = [testFile, testFile.replace(/.*\./, 'src/main.')];
    expect(paths.filter(matcher([...runner.testFiles, ...namedFiles]))).toEqual([testFile]);
  });
});

test.each([
  [{ argv: ['.venv/bin/pytest'] }, ['-x']],
  [{ argv: ['npm', 'test'], runner: 'mocha' }, ['--', '--bail']],
  [{ argv: ['npm', 'test', '--', 'spec'], runner: 'mocha' }, ['--bail']],
  [{ argv: ['pytest'], bailArgs: ['--maxfail', 2] }, ['--maxfail', '2']],
  [{ argv: ['npm', 'test'] }, []],
  [{ argv: ['go', 'vet'] }, []],
])('%j stops at a failure with %j', (command, args) => {
  expect(addedArgsOf(command, { bail: true })).toEqual(args);
});

test('a runner that does not exist is refused, with those that do', () => {
  expect(() => runnerOf({ argv: ['make'], runner: 'Jest' })).toThrow(/"Jest".*"jest"/);
});

const proposed = async (files) => Object.assign({}, ...(await suitesOf(projectOf(files))).map(({ tests }) => tests));
const scripted = (test) => ({ 'package.json': { scripts: { test } } });

test.each([
  [scripted('jest --bail 1 src'), /=false src$/],
  [scripted('jest --bail src'), /=false src$/],
  [scripted('vitest --changed main --bail 2 --silent'), /junit.xml --silent$/],
  [scripted('vitest --changed --silent'), /junit.xml --silent$/],
  [
    { 'tests/test_a.py': '', Makefile: 'test:\n\tpytest --maxfail 3 --junitxml out.xml -q tests\n' },
    /errors -q tests$/,
  ],
  [
    { 'tox.ini': '[testenv]\ncommands =\n  pytest --doctest-modules shop {posargs}\n' },
    /errors --doctest-modules shop$/,
  ],
  [{ 'pyproject.toml': '[tool.poetry]\n' }, /^poetry run python -m pytest/],
  [{ 'pyproject.toml': '', 'uv.lock': '' }, /^uv run python -m pytest/],
  [{ 'pyproject.toml': '', 'uv.lock': '', '.venv/bin/python': '' }, /^.venv\/bin\/python -m pytest/],
  [{ 'go.work': 'use (\n\t./a // The first.\n\t./b\n)\n', 'a/go.mod': '', 'b/go.mod': '' }, /=1 .\/a\/... .\/b\/...$/],
  [{ 'Cargo.toml': '[features]\nmore = []\n' }, /--all-features$/],
  [{ 'A.sln': '', 'A/A.csproj': 'IsTestProject' }, /A.sln --logger trx;LogFilePrefix=results$/],
  [
    { 'A/A.csproj': 'MSTest.Sdk', 'global.json': { test: { runner: 'Microsoft.Testing.Platform' } } },
    /--project A\/A.csproj --report-trx$/,
  ],
  [scripted('if true; then ./check; fi'), /^npm run test$/],
])('the one test command of %j is %s', async (files, line) => {
  expect(Object.values(await proposed(files)).map(({ argv }) => argv.join(' '))).toEqual([expect.stringMatching(line)]);
});

test("Mocha's report is read from where its settings send it", async () => {
  const files = {
    ...scripted('mocha'),
    '.mocharc.yml': 'reporter: xunit\nreporter-option:\n  - output=out/mocha.xml\n',
  };
  expect((await proposed(files)).mocha.outputs).toEqual(['out/mocha.xml']);
});

test('projects in subfolders are found, but for samples and those that a command above reaches', async () => {
  const files = {
    'go.mod': '',
    'lib/go.mod': '',
    'examples/a/go.mod': '',
    'web/package.json': { scripts: { test: 'vitest' } },
    'core/Cargo.toml': '',
    'core/a/Cargo.toml': '',
  };
  expect(Object.entries(await proposed(files)).map(([name, { cwd }]) => [name, cwd])).toEqual([
    ['go', undefined],
    ['cargo-core', 'core'],
    ['go-lib', 'lib'],
    ['vitest-web', 'web'],
  ]);
});
