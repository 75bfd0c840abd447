import { describe, expect, test } from 'vitest';
import { matcher } from '../../src/core/globs.js';
import { outputsOf, parsePolicy } from '../../src/policy/policy.js';
import { suitesOf } from '../../src/runners/proposing/suites.js';
import { bailArgsOf, RUNNERS, runnerOf } from '../../src/runners/runners.js';
import { projectOf } from '../support/files.js';

// real-programs.slow.test.ts runs what these propose.

const script = (test) => ({ files: { 'package.json': { scripts: { test } } }, test: 'src/a.test.js' });
const SAMPLES = {
  vitest: script('vitest --watch'),
  jest: script('jest --watch'),
  mocha: script('mocha --watch'),
  node: script('node --test --watch'),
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
  expect(bailArgsOf(command)).toEqual(args);
});

test('a runner that does not exist is refused, with those that do', () => {
  expect(() => runnerOf({ argv: ['make'], runner: 'Jest' })).toThrow(/"Jest".*"jest"/);
});
