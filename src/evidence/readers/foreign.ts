import { refuse } from '../../core/errors.js';
import { findingsProvider } from '../providers/findings.js';
import { testsProvider } from '../providers/tests.js';
import type { Reading } from '../reading.js';
import type { ResultFile } from '../result-file.js';

// Formats that are not read. Each is refused by name, so that none is taken for CSV or for eval rows.

interface Foreign {
  name: string;
  /** Matches the start of the file. */
  mark: RegExp;
  instead: string;
  /** The provider whose failures such a file could hold. */
  of?: { id: string };
}

const tests = (name: string, mark: RegExp, instead: string): Foreign => ({ name, mark, instead, of: testsProvider });
const findings = (name: string, mark: RegExp, instead: string): Foreign => ({
  name,
  mark,
  instead,
  of: findingsProvider,
});
const rootedAt = (element: string) => new RegExp(String.raw`^\s*(?:<[?!][^>]*>\s*)*<(?:${element})[\s>/]`, 'i');
/** A JSON object whose start has all of some keys. */
const withKeys = (...keys: string[]) =>
  new RegExp(String.raw`^(?=\s*\{)${keys.map((key) => `(?=[\\s\\S]*?"${key}"\\s*:)`).join('')}`);

const FOREIGN: Foreign[] = [
  tests(
    'the text of go test',
    /^(=== RUN |--- (PASS|FAIL|SKIP): |(ok {2}|FAIL)\t\S+\s+(\d|\(cached|\[))/m,
    'its events with go test -json',
  ),
  tests(
    'the text of pytest',
    /^=+ (test session starts|.*\d+ (passed|failed).* in [\d.]+s.*) =+\r?$|^\d+ (passed|failed).* in [\d.]+s/m,
    'JUnit with --junitxml',
  ),
  tests(
    "a test runner's text",
    /^\s*(Tests?:? +\d+ (passed|failed)|\d+ passing \(|\d+ examples?, \d+ failure|Tests run: \d+, Failures)/m,
    "JUnit with the runner's reporter for it",
  ),
  tests('NUnit XML', rootedAt('test-run|test-results'), 'TRX with dotnet test --logger trx'),
  tests('xUnit.net XML', rootedAt('assemblies|assembly'), 'TRX with dotnet test --logger trx'),
  tests('TestNG XML', rootedAt('testng-results'), 'JUnit, as Surefire and Gradle do beside it'),
  tests("Mocha's JSON", withKeys('stats', 'suites', 'passes', 'failures'), 'JUnit with --reporter=xunit'),
  tests("Playwright's JSON", withKeys('config', 'rootDir', 'suites'), 'JUnit with --reporter=junit'),
  tests("pytest's JSON", withKeys('exitcode', 'summary', 'root'), 'JUnit with --junitxml'),
  tests(
    "Cucumber's JSON",
    /^\s*\[\s*\{(?=[\s\S]*?"elements"\s*:)(?=[\s\S]*?"keyword"\s*:)/,
    'JUnit with --format junit',
  ),
  tests("libtest's JSON", /^\{ ?"type": ?"suite", ?"event"/, "cargo test's own text, or JUnit with cargo nextest"),
  findings(
    "ESLint's JSON",
    /^\s*\[\s*\{\s*"filePath"[\s\S]*?"messages"\s*:/,
    'SARIF with -f @microsoft/eslint-formatter-sarif',
  ),
  findings("Semgrep's JSON", withKeys('results', 'check_id'), 'SARIF with --sarif'),
  findings('PMD or SpotBugs XML', rootedAt('pmd|BugCollection'), 'SARIF, which both can'),
  { name: 'Clover XML', mark: rootedAt('coverage'), instead: 'Cobertura or LCOV' },
  {
    name: 'OpenCover XML',
    mark: rootedAt('CoverageSession'),
    instead: 'Cobertura with --collect "XPlat Code Coverage"',
  },
  {
    name: "Istanbul's JSON",
    mark: /^\s*\{(?=[\s\S]*?"statementMap"\s*:|\s*"total"\s*:\s*\{\s*"lines")/,
    instead: 'LCOV with the lcov reporter',
  },
  {
    name: "coverage.py's JSON",
    mark: withKeys('meta', 'files', 'executed_lines'),
    instead: 'Cobertura with coverage xml',
  },
  {
    name: 'the output of cargo-mutants',
    mark: withKeys('outcomes', 'scenario', 'phase_results'),
    instead: "a report in Stryker's schema",
  },
  { name: 'an HTML page', mark: /^\s*<(!doctype html|html)\b/i, instead: "the tool's XML or JSON report" },
];

/** JSON and XML may quote a runner's text. */
export const foreignKindOf = (head: string): (typeof FOREIGN)[number] | undefined =>
  FOREIGN.find(({ mark }) => mark.test(head) && !(mark.multiline && /^\s*[{[<]/.test(head)));

/** Refuses a file that starts as one of them does. */
export function refuseForeign({ name, head }: Pick<ResultFile, 'name' | 'head'>, { wanted }: Reading): void {
  const found = foreignKindOf(head);
  if (!found) return;
  const mayHideFailures = found.of !== undefined && (wanted?.includes(found.of.id) ?? false);
  refuse(
    mayHideFailures ? 'format-foreign' : 'format-unknown',
    `${name} looks like ${found.name}, which is not read. Write ${found.instead}.`,
  );
}
