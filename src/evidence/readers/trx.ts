import { own } from '../../core/json.js';
import { quote } from '../../core/text.js';
import type { Counts } from '../counts.js';
import type { StreamFormat } from '../format.js';
import { testsProvider, testTables } from '../providers/tests.js';
import type { Reading } from '../reading.js';
import type { ResultFile } from '../result-file.js';
import type { TestStatus } from '../tables/tests.js';
import { testName } from '../tables/tests.js';
import { failureText } from './failure-text.js';
import { readXml, xmlRoot } from './xml.js';

const STATUSES: Record<string, TestStatus> = {
  passed: 'passed',
  failed: 'failed',
  notexecuted: 'skipped',
  inconclusive: 'skipped',
};

interface Result {
  testId: string | undefined;
  name: string;
  status: TestStatus;
  hasInner: boolean;
  hasInnerFailure: boolean;
  message: string;
  trace: string;
}

const isBad = ({ status }: Result) => status === 'failed' || status === 'errored';

async function readTrx(input: ResultFile, reading: Reading): Promise<Counts> {
  const results: Result[] = [];
  const open: Result[] = [];
  const classes = new Map<string | undefined, string | undefined>();
  const run: { testId?: string | undefined; outcome?: string | undefined } = {};
  const isResult = (name: string, parents: readonly string[]) =>
    name.endsWith('Result') && /^(Inner)?Results$/.test(parents.at(-1) ?? '');
  await readXml(input, {
    textOf: ['Message', 'StackTrace'],
    text(text, parents) {
      const result = open.at(-1);
      const field = parents.at(-1) === 'Message' ? 'message' : 'trace';
      if (result && isBad(result) && parents.at(-2) === 'ErrorInfo')
        result[field] = (result[field] + text).slice(0, 8_000);
    },
    open(name, attributes, parents) {
      if (isResult(name, parents)) {
        const status = own(STATUSES, attributes.outcome?.toLowerCase() ?? '') ?? 'errored';
        open.push({
          testId: attributes.testId ?? open.at(-1)?.testId,
          name: attributes.testName ?? '',
          status,
          hasInner: false,
          hasInnerFailure: false,
          message: '',
          trace: '',
        });
      } else if (parents.at(-1) === 'TestDefinitions') run.testId = attributes.id;
      else if (name === 'TestMethod') classes.set(run.testId, attributes.className?.split(',')[0]);
      else if (name === 'ResultSummary') run.outcome = attributes.outcome ?? '';
      else if (name === 'Times') reading.ranAt(attributes.finish);
    },
    close(name, parents) {
      const result = isResult(name, parents) ? open.pop() : undefined;
      const outer = open.at(-1);
      if (!result) return;
      // A data-driven test counts as its rows, unless it failed where none of them did.
      if (!result.hasInner || (isBad(result) && !result.hasInnerFailure)) results.push(result);
      if (outer) Object.assign(outer, { hasInner: true, hasInnerFailure: outer.hasInnerFailure || isBad(result) });
    },
  });
  const tests = reading.table(testTables);
  // Definitions usually come after the results.
  for (const { testId, name, status, message, trace } of results)
    tests.add({
      name: testName([classes.get(testId), name]) || '(unnamed)',
      status,
      failure: () => failureText('', `${message}\n${trace}`, reading.localise),
    });
  const hasStopped = /^(aborted|timeout|inprogress|disconnected)$/i.test(run.outcome ?? '');
  if (hasStopped || (/^(failed|error)$/i.test(run.outcome ?? '') && !results.some(isBad)))
    reading.partial(`its summary says ${quote(run.outcome ?? '')}, which no test explains`);
  return tests.endFile();
}

export const trx: StreamFormat = {
  shape: 'stream',
  name: 'trx',
  provider: testsProvider.id,
  recognises: (head) => xmlRoot(head) === 'TestRun',
  read: readTrx,
};
