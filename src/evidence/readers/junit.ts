import type { Counts } from '../counts.js';
import type { StreamFormat } from '../format.js';
import { testsProvider, testTables } from '../providers/tests.js';
import { compareWithHeader, type Reading } from '../reading.js';
import type { Source } from '../source.js';
import { type TestStatus, testName } from '../tables/tests.js';
import { type Attributes, readXml, xmlRoot } from './xml.js';

interface Suite {
  name: string | undefined;
  cases: number;
  /** The suite reports a failure of its own, as when its file did not load. */
  broken: boolean;
  claimsFailures: boolean;
}

const RERUN_ELEMENTS = ['flakyFailure', 'flakyError', 'rerunFailure', 'rerunError', 'rerun'];

function statusOf(attributes: Attributes, children: ReadonlySet<string>): TestStatus {
  const stated = (attributes.status ?? attributes.result)?.toLowerCase() ?? '';
  if (children.has('todo')) return 'skipped';
  if (children.has('error') || /^error(ed)?$/.test(stated)) return 'errored';
  if (children.has('failure') || /^fail(ed|ure)?$/.test(stated)) return 'failed';
  return children.has('skipped') ||
    /^(disabled|skipped|notrun|pending)$/.test(stated) ||
    attributes.result === 'skipped'
    ? 'skipped'
    : 'passed';
}

/** Some runners name a suite by its absolute path, which would differ between two checkouts. */
const portable = (name: string | undefined) =>
  name && /^(\/|[A-Za-z]:\\)/.test(name) ? name.split(/[\\/]/).at(-1) : name;

async function readJunit(source: Source, reading: Reading): Promise<Counts> {
  const tests = reading.table(testTables);
  const suites: Suite[] = [];
  const cases: { attributes: Attributes; children: Set<string> }[] = [];
  const stated: { root?: number; suites?: number; failures?: boolean } = {};
  const nameOf = (...own: (string | undefined)[]) =>
    testName([...suites.map((suite) => suite.name), ...own]) || '(unnamed)';
  await readXml(source, {
    open(name, attributes, parents) {
      const parent = parents.at(-1);
      const suite = suites.at(-1);
      if (name === 'testsuite' || name === 'testsuites') {
        if (parents.length === 0 && attributes.tests) stated.root = Number(attributes.tests);
        if (parents.length === 1) stated.suites = (stated.suites ?? 0) + Number(attributes.tests);
        const claimsFailures = Number(attributes.errors) > 0 || Number(attributes.failures) > 0;
        stated.failures ||= claimsFailures;
        suites.push({
          name: name === 'testsuite' ? portable(attributes.name) : undefined,
          cases: 0,
          broken: false,
          claimsFailures,
        });
      } else if (name === 'testcase') cases.push({ attributes, children: new Set() });
      else if (parent === 'testcase')
        cases.at(-1)?.children.add(name === 'skipped' && attributes.type === 'todo' ? 'todo' : name);
      else if (suite && parent?.startsWith('testsuite') && (name === 'error' || name === 'failure'))
        suite.broken = true;
    },
    close(name) {
      const test = name === 'testcase' ? cases.pop() : undefined;
      const suite = suites.at(-1);
      if (test) {
        const status = statusOf(test.attributes, test.children);
        const flaky = status === 'passed' && RERUN_ELEMENTS.some((element) => test.children.has(element));
        tests.add(nameOf(portable(test.attributes.classname), test.attributes.name), status, flaky);
        if (suite) suite.cases++;
      } else if (suite && (name === 'testsuite' || name === 'testsuites')) {
        const failedToLoad = suite.broken || (suite.cases === 0 && suite.claimsFailures);
        if (failedToLoad) tests.add(nameOf('(suite failed to run)'), 'errored');
        suites.pop();
        const outer = suites.at(-1);
        if (outer) outer.cases += suite.cases + Number(failedToLoad);
      }
    },
  });
  const counts = tests.endFile();
  compareWithHeader(reading, counts, { total: stated.root ?? stated.suites });
  if (stated.failures && !counts.failed && !counts.errored && !counts.flaky)
    reading.warn(`${reading.name}: its own summary reports failures, but no test case has one. The cases were used.`);
  return counts;
}

export const junit: StreamFormat = {
  shape: 'stream',
  name: 'junit',
  provider: testsProvider.id,
  recognises: (head) => /^test(suites?|case)$/.test(xmlRoot(head) ?? ''),
  read: readJunit,
};
