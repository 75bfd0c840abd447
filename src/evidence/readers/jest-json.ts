import { posix } from 'node:path';
import { dig, own } from '../../core/json.js';
import type { Counts } from '../counts.js';
import type { DocumentFormat } from '../format.js';
import { testsProvider, testTables } from '../providers/tests.js';
import type { Reading } from '../reading.js';
import { asList, asNumber, asText, compareWithHeader } from '../reading.js';
import type { TestStatus } from '../tables/tests.js';
import { failureText } from './failure-text.js';

const STATUSES: Record<string, TestStatus> = {
  passed: 'passed',
  failed: 'failed',
  pending: 'skipped',
  skipped: 'skipped',
  todo: 'skipped',
  disabled: 'skipped',
};

/** A path from another machine keeps only its last part, so that it pairs with the same file here. */
function fileNameOf(suite: unknown, { localise }: Reading): string {
  const path = localise(asText(dig(suite, 'name') ?? dig(suite, 'testFilePath')) ?? '').replaceAll('\\', '/');
  return /^(\/|[A-Za-z]:)/.test(path) ? posix.basename(path) : path;
}

function readJestJson(document: unknown, reading: Reading): Counts {
  const tests = reading.table(testTables);
  for (const suite of asList(dig(document, 'testResults'))) {
    const file = fileNameOf(suite, reading);
    let explained = false;
    for (const test of asList(dig(suite, 'assertionResults'))) {
      const status = own(STATUSES, String(dig(test, 'status'))) ?? 'errored';
      explained ||= status === 'failed' || status === 'errored';
      tests.add({
        name: [
          posix.basename(file),
          ...asList(dig(test, 'ancestorTitles')),
          dig(test, 'title') ?? dig(test, 'fullName'),
        ]
          .filter(Boolean)
          .join(' > '),
        status,
        file,
        durationMs: asNumber(dig(test, 'duration')),
        flaky: status === 'passed' && (asNumber(dig(test, 'invocations')) ?? 1) > 1,
        failure: () => failureText('', asList(dig(test, 'failureMessages')).join('\n'), reading.localise),
      });
    }
    const message = asText(dig(suite, 'message')) ?? '';
    if (dig(suite, 'status') === 'failed' && !explained)
      tests.add({
        name: `${file} > (suite failed to run)`,
        status: 'errored',
        isSuite: true,
        failure: () => failureText('', message, reading.localise),
      });
  }
  const counts = tests.endFile();
  reading.ranAt(asNumber(dig(document, 'startTime')));
  const claimsFailure =
    dig(document, 'success') === false ||
    ['numFailedTests', 'numRuntimeErrorTestSuites'].some((total) => Number(dig(document, total)) > 0);
  if (dig(document, 'wasInterrupted') === true) reading.partial('the run was interrupted');
  else if (claimsFailure && !counts.failed && !counts.errored)
    reading.partial('it reports that the run failed, though no test did');
  compareWithHeader(reading, counts, {
    passed: dig(document, 'numPassedTests'),
    failed: dig(document, 'numFailedTests'),
  });
  return counts;
}

/** What `jest --json` and Vitest's `json` reporter write. */
export const jestJson: DocumentFormat = {
  shape: 'document',
  name: 'jest-json',
  provider: testsProvider.id,
  recognises: (document) =>
    Array.isArray(dig(document, 'testResults')) &&
    (dig(document, 'numTotalTests') ?? dig(document, 'success')) !== undefined,
  read: readJestJson,
};
