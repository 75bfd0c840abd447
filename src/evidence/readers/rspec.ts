import { dig, own } from '../../core/json.js';
import type { Counts } from '../counts.js';
import type { DocumentFormat } from '../format.js';
import { testsProvider, testTables } from '../providers/tests.js';
import type { Reading } from '../reading.js';
import { asList, asText } from '../reading.js';
import type { TestStatus } from '../tables/tests.js';
import { failureText } from './failure-text.js';

const STATUSES: Record<string, TestStatus> = { passed: 'passed', failed: 'failed', pending: 'skipped' };

function readRspec(document: unknown, reading: Reading): Counts {
  const tests = reading.table(testTables);
  const examples = asList(dig(document, 'examples'));
  for (const example of examples) {
    const file = asText(dig(example, 'file_path'))?.replace(/^\.\//, '');
    tests.add({
      name: asText(dig(example, 'full_description')) ?? '',
      status: own(STATUSES, String(dig(example, 'status'))) ?? 'errored',
      file,
      durationMs: Number(dig(example, 'run_time') ?? 0) * 1000,
      failure: () => ({
        ...failureText(asText(dig(example, 'exception', 'message')), '', reading.localise),
        place: `${file}:${dig(example, 'line_number')}`,
      }),
    });
  }
  if (Number(dig(document, 'summary', 'errors_outside_of_examples_count')) > 0) {
    const text = asList(dig(document, 'messages'))
      .filter((message) => /error occurred/.test(String(message)))
      .join('\n');
    tests.add({
      name: '(an error outside of examples)',
      status: 'errored',
      isSuite: true,
      failure: () => failureText('', text, reading.localise),
    });
  }
  if (dig(document, 'summary', 'example_count') !== examples.length)
    reading.partial('its summary counts other examples than it has');
  return tests.endFile();
}

/** What RSpec's own `json` formatter writes. */
export const rspec: DocumentFormat = {
  shape: 'document',
  name: 'rspec',
  provider: testsProvider.id,
  recognises: (document) => Array.isArray(dig(document, 'examples')) && dig(document, 'summary_line') !== undefined,
  read: readRspec,
};
