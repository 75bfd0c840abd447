import { own } from '../../core/json.js';
import type { Counts } from '../counts.js';
import type { StreamFormat } from '../format.js';
import { testsProvider, testTables } from '../providers/tests.js';
import type { Reading } from '../reading.js';
import type { ResultFile } from '../result-file.js';
import type { TestStatus } from '../tables/tests.js';
import { FAILURE_TEXT_LENGTH, failureText } from './failure-text.js';

const RESULT = /^test (.+?)(?: - should panic)? \.\.\. (ok|FAILED|ignored)\b/;
const STATUSES: Record<string, TestStatus> = { ok: 'passed', FAILED: 'failed', ignored: 'skipped' };

/** The text that `cargo test` prints, since stable Rust has no other report. Each test binary prints one block. */
async function readCargoTest(input: ResultFile, reading: Reading): Promise<Counts> {
  const tests = reading.table(testTables);
  let block:
    | { expected: number; results: Map<string, TestStatus>; output: Map<string, string>; printing?: string | undefined }
    | undefined;

  function endBlock(finished: boolean): void {
    if (!block) return;
    const { expected, results, output } = block;
    for (const [name, status] of results) {
      // A doctest is named by its line, which moves with every edit above it.
      tests.add({
        name: name.replace(/ ?\(line \d+\)/, ''),
        status,
        failure: () => failureText('', output.get(name) ?? '', reading.localise),
      });
    }
    if (!finished) tests.add({ name: '(a test binary stopped early)', status: 'errored', isSuite: true });
    else if (results.size !== expected)
      reading.partial(`it names ${results.size} of ${expected} tests; run without --quiet and --nocapture`);
    block = undefined;
  }

  await input.lines((raw) => {
    const line = raw.trimEnd();
    const heading = /^---- (.+) stdout ----$/.exec(line)?.[1];
    const started = /^running (\d+) tests?$/.exec(line)?.[1];
    if (block && line.startsWith('test result: ')) endBlock(true);
    else if (block && (heading || line === 'failures:')) block.printing = heading;
    else if (block?.printing) {
      const printed = block.output.get(block.printing) ?? '';
      if (printed.length < FAILURE_TEXT_LENGTH)
        block.output.set(block.printing, `${printed}${line.replace(/^thread '.*?'( \(\d+\))? /, '')}\n`);
    } else if (started) {
      endBlock(false);
      block = { expected: Number(started), results: new Map(), output: new Map() };
    } else {
      const [, name, word = ''] = RESULT.exec(line) ?? [];
      if (name) block?.results.set(name, own(STATUSES, word) ?? 'errored');
    }
  });
  endBlock(false);
  return tests.endFile();
}

export const cargoTest: StreamFormat = {
  shape: 'stream',
  name: 'cargo-test',
  provider: testsProvider.id,
  recognises: (head) => /^\s*running \d+ tests?\r?\n/.test(head),
  read: readCargoTest,
};
