import { dig, own } from '../../core/json.js';
import type { Counts } from '../counts.js';
import type { DocumentFormat } from '../format.js';
import { testsProvider, testTables } from '../providers/tests.js';
import { asList, asNumber, asText, compareWithHeader, type Reading } from '../reading.js';
import { malformed } from '../result-file.js';
import { type TestStatus, testName } from '../tables/tests.js';
import { failureText } from './failure-text.js';

const STATUSES: Record<string, TestStatus> = {
  passed: 'passed',
  failed: 'failed',
  skipped: 'skipped',
  pending: 'skipped',
  other: 'skipped',
};

const isCtrf = (document: unknown): boolean => Array.isArray(dig(document, 'results', 'tests'));

function readCtrf(document: unknown, reading: Reading): Counts {
  const tests = reading.table(testTables);
  const notRun = { skipped: 0, pending: 0, other: 0 };
  asList(dig(document, 'results', 'tests')).forEach((test, at) => {
    const stated = asText(dig(test, 'status'))?.toLowerCase() ?? '';
    const status =
      own(STATUSES, stated) ??
      malformed(reading.name, `results.tests[${at}].status must be one of ${Object.keys(STATUSES).join(', ')}.`);
    const name = asText(dig(test, 'name')) ?? malformed(reading.name, `results.tests[${at}] has no name.`);
    if (stated === 'skipped' || stated === 'pending' || stated === 'other') notRun[stated]++;
    const file = asText(dig(test, 'filePath'));
    const trace = [file && `${file}:${asNumber(dig(test, 'line')) ?? ''}`, asText(dig(test, 'trace'))];
    tests.add({
      name: reading.localise(testName([...[dig(test, 'suite')].flat().map(asText), name])),
      status,
      file: file && reading.localise(file),
      durationMs: asNumber(dig(test, 'duration')),
      flaky: dig(test, 'flaky') === true,
      failure: () =>
        failureText(
          '',
          [asText(dig(test, 'message')), ...trace.map((text) => text && `at ${text}`)].join('\n'),
          reading.localise,
        ),
    });
  });
  const counts: Counts = { ...tests.endFile(), ...notRun };
  const summary = (name: string) => dig(document, 'results', 'summary', name);
  reading.ranAt(asNumber(summary('stop')));
  compareWithHeader(reading, counts, { total: summary('tests'), passed: summary('passed'), failed: summary('failed') });
  if (Number(summary('failed')) > 0 && !counts.failed && !counts.flaky)
    reading.partial('its own summary reports failures that no test has');
  if (notRun.other > 0)
    reading.partial(
      `${notRun.other} tests have the status "other", which says neither that they ran nor that they were skipped`,
    );
  return counts;
}

export const ctrf: DocumentFormat = {
  shape: 'document',
  name: 'ctrf',
  provider: testsProvider.id,
  recognises: isCtrf,
  read: readCtrf,
};
