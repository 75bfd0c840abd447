import { isCode, isNamedAsTest } from '../../change/code-files.js';
import { quote } from '../../core/text.js';
import type { Counts } from '../counts.js';
import type { StreamFormat } from '../format.js';
import { testsProvider, testTables } from '../providers/tests.js';
import { compareWithHeader, type Reading } from '../reading.js';
import type { ResultFile } from '../result-file.js';
import { type TestStatus, testName } from '../tables/tests.js';
import { FAILURE_TEXT_LENGTH, failureText } from './failure-text.js';
import { type Attributes, readXml, xmlRoot } from './xml.js';

interface Suite {
  name: string | undefined;
  cases: number;
  /** The suite reports a failure of its own, as when its file did not load. */
  broken: boolean;
  summary?: string | undefined;
  text: string;
  /** The failures and errors in its own totals. */
  claimed: number;
  /** How many of them its cases account for. One that failed accounts for any number. */
  shown: number;
}

const ABSOLUTE = /^(\/|[A-Za-z]:\\)/;
const RERUN_ELEMENTS = ['flakyFailure', 'flakyError', 'rerunFailure', 'rerunError', 'rerun'];

function statusOf(attributes: Attributes, children: ReadonlySet<string>): TestStatus {
  const stated = (attributes.status ?? attributes.result)?.toLowerCase() ?? '';
  if (children.has('todo')) return 'skipped';
  if (children.has('error') || /^(error(ed)?|aborted|timed?[-_ ]?out|interrupted|cancell?ed)$/.test(stated))
    return 'errored';
  if (children.has('failure') || /^fail(ed|ure)?$/.test(stated)) return 'failed';
  return children.has('skipped') ||
    /^(disabled|skipped|notrun|pending)$/.test(stated) ||
    attributes.result === 'skipped'
    ? 'skipped'
    : 'passed';
}

/** Some runners name a suite by its absolute path, which would differ between two checkouts. */
const portable = (name: string | undefined) => (name && ABSOLUTE.test(name) ? name.split(/[\\/]/).at(-1) : name);

interface Case {
  attributes: Attributes;
  children: Set<string>;
  summary?: string | undefined;
  text: string;
}

/** Node reports a file that crashed, or that never got to its tests, as one case with the file's name. */
const isNodeFile = ({ attributes: { classname, name = '' } }: Case, inSuite: boolean) =>
  !inSuite && classname === 'test' && /^(\S*|\/.*|[A-Za-z]:\\.*)\.[cm]?[jt]sx?$/.test(name);

/** pytest and Vitest each have their own way of saying that a file did not load. */
const isLoadFailure = ({ attributes: { classname, name }, summary }: Case) =>
  summary === 'collection failure' || (name !== undefined && name === classname && /\.\w+$/.test(name));

async function readJunit(input: ResultFile, reading: Reading): Promise<Counts> {
  const tests = reading.table(testTables);
  const suites: Suite[] = [];
  const cases: Case[] = [];
  const stated: { root?: number; suites?: number } = {};
  let hidesFailures = false;
  const nameOf = (...own: (string | undefined)[]) =>
    testName([...suites.map((suite) => suite.name), ...own]) || '(unnamed)';
  function addCase(test: Case): void {
    const { attributes, children, summary, text } = test;
    const status = statusOf(attributes, children);
    const nodeFile = isNodeFile(
      test,
      suites.some((suite) => suite.name !== undefined),
    );
    const name = attributes.name && reading.localise(attributes.name);
    if (status === 'passed' && !name && !attributes.classname)
      reading.partial('a case has no name, as when the runner is stopped in the middle of a test');
    else if (status === 'passed' && nodeFile) {
      // A helper in the tests' folder is run as a file too, and shows nothing either way.
      if (isNamedAsTest(name?.replaceAll('\\', '/') ?? ''))
        reading.partial(`${quote(portable(name) ?? '')} ended without running a test`);
    } else {
      const place = attributes.file && attributes.line && reading.localise(`${attributes.file}:${attributes.line}`);
      const file = attributes.file ?? [attributes.classname, nodeFile ? name : ''].find((one) => isCode(one ?? ''));
      tests.add({
        name: nodeFile ? (name ?? '') : nameOf(portable(attributes.classname), name),
        status,
        flaky: status === 'passed' && RERUN_ELEMENTS.some((element) => children.has(element)),
        isSuite: nodeFile || isLoadFailure(test),
        file: file && reading.localise(file),
        durationMs: Number(attributes.time) * 1000,
        failure() {
          const found = failureText(summary, text, reading.localise);
          return nodeFile ? { message: '' } : { ...found, place: found.place ?? (place || undefined) };
        },
      });
    }
  }

  await readXml(input, {
    textOf: ['failure', 'error'],
    text(text) {
      const owner = cases.at(-1) ?? suites.at(-1);
      if (owner && owner.text.length < FAILURE_TEXT_LENGTH) owner.text += text;
    },
    open(name, attributes, parents) {
      const owner = cases.at(-1) ?? suites.at(-1);
      if (owner && (name === 'failure' || name === 'error')) owner.summary ??= attributes.message;
      const parent = parents.at(-1);
      const suite = suites.at(-1);
      if (name === 'testsuite' || name === 'testsuites') {
        if (parents.length === 0 && attributes.tests) stated.root = Number(attributes.tests);
        if (parents.length === 1) stated.suites = (stated.suites ?? 0) + Number(attributes.tests);
        reading.ranAt(attributes.timestamp);
        suites.push({
          name: name === 'testsuite' ? portable(attributes.name) : undefined,
          cases: 0,
          broken: false,
          text: '',
          claimed: (Number(attributes.errors) || 0) + (Number(attributes.failures) || 0),
          shown: 0,
        });
      } else if (name === 'testcase') cases.push({ attributes, children: new Set(), text: '' });
      else if (parent === 'testcase') {
        cases.at(-1)?.children.add(name === 'skipped' && attributes.type === 'todo' ? 'todo' : name);
        if (suite && [...RERUN_ELEMENTS, 'failure', 'error'].includes(name)) suite.shown++;
      } else if (suite && parent?.startsWith('testsuite') && (name === 'error' || name === 'failure'))
        suite.broken = true;
    },
    close(name) {
      const test = name === 'testcase' ? cases.pop() : undefined;
      const suite = suites.at(-1);
      if (test) {
        addCase(test);
        if (suite) suite.cases++;
        if (suite && ['failed', 'errored'].includes(statusOf(test.attributes, test.children))) suite.shown = Infinity;
      } else if (suite && (name === 'testsuite' || name === 'testsuites')) {
        const failedToLoad = suite.broken || (suite.cases === 0 && suite.claimed > 0);
        if (failedToLoad)
          tests.add({
            name: nameOf('(suite failed to run)'),
            status: 'errored',
            isSuite: true,
            failure: () => failureText(suite.summary, suite.text, reading.localise),
          });
        suites.pop();
        const outer = suites.at(-1);
        const shown = failedToLoad ? Infinity : suite.shown;
        hidesFailures ||= suite.claimed > shown;
        if (outer) outer.cases += suite.cases + Number(failedToLoad);
        if (outer) outer.shown += shown;
      }
    },
  });
  const counts = tests.endFile();
  compareWithHeader(reading, counts, { total: stated.root ?? stated.suites });
  if (hidesFailures) reading.partial('its own totals report failures or errors that no test case has');
  return counts;
}

export const junit: StreamFormat = {
  shape: 'stream',
  name: 'junit',
  provider: testsProvider.id,
  recognises: (head) => /^test(suites?|case)$/.test(xmlRoot(head) ?? ''),
  read: readJunit,
};
