import { dig, own } from '../../core/json.js';
import { quote } from '../../core/text.js';
import type { Counts } from '../counts.js';
import type { StreamFormat } from '../format.js';
import { testsProvider, testTables } from '../providers/tests.js';
import type { Reading } from '../reading.js';
import { asText } from '../reading.js';
import { parseJson, type ResultFile } from '../result-file.js';
import type { TestStatus } from '../tables/tests.js';
import { FAILURE_TEXT_LENGTH, failureText } from './failure-text.js';

const ENDINGS: Record<string, TestStatus> = { pass: 'passed', fail: 'failed', skip: 'skipped' };
const FRAMING = /^\s*(=== |--- |(FAIL|PASS|ok)\b)/;

interface Package {
  /** What each test that has not ended has printed. The package's own output is under ''. */
  running: Map<string, string>;
  failed: boolean;
  ended: boolean;
}

/** `go test -json`. Subtests and their parents each count, and so does each run under `-count`. */
async function readGoTest(input: ResultFile, reading: Reading): Promise<Counts> {
  const tests = reading.table(testTables);
  const packages = new Map<string, Package>();
  let buildOutput = '';
  let hasBuildFailure = false;
  const failure = (text: string) => () => failureText('', text, reading.localise);

  function endPackage(name: string, state: Package, failed: boolean): void {
    const { running } = state;
    // A benchmark that passes has no event to end it.
    const unfinished = [...running].filter(([test]) => test !== '' && (failed || !test.startsWith('Benchmark')));
    for (const [test, output] of unfinished)
      tests.add({ name: `${name} > ${test}`, status: 'errored', failure: failure(output + (running.get('') ?? '')) });
    if (failed && !state.failed && unfinished.length === 0)
      tests.add({
        name: `${name} > (package failed)`,
        status: 'errored',
        isSuite: true,
        failure: failure(running.get('') || buildOutput),
      });
    packages.set(name, { running: new Map(), failed: false, ended: true });
  }

  await input.lines((line, number) => {
    if (!line.startsWith('{')) {
      // Before Go 1.24, build errors are plain text among the events.
      const unbuilt = /^FAIL\s+(\S+) \[(build|setup) failed\]/.exec(line)?.[1];
      if (unbuilt) endPackage(unbuilt, { running: new Map(), failed: false, ended: false }, true);
      else if (buildOutput.length < FAILURE_TEXT_LENGTH) buildOutput += `${line}\n`;
      return;
    }
    const event = parseJson(line, input.name, number);
    const field = (key: string) => asText(dig(event, key)) ?? '';
    const action = field('Action');
    if (action === 'build-output' && buildOutput.length < FAILURE_TEXT_LENGTH) buildOutput += field('Output');
    hasBuildFailure ||= action === 'build-fail';
    if (action.startsWith('build-')) return;
    const name = field('Package');
    const test = field('Test');
    const state = packages.get(name) ?? { running: new Map<string, string>(), failed: false, ended: false };
    packages.set(name, state);
    const status = own(ENDINGS, action);
    const printed = state.running.get(test) ?? '';
    if (action === 'run') {
      state.running.set(test, '');
      state.ended = false;
    } else if (action === 'output' && (test === '' || state.running.has(test))) {
      if (printed.length < FAILURE_TEXT_LENGTH && !FRAMING.test(field('Output')))
        state.running.set(test, printed + field('Output'));
    } else if (status && test === '') {
      reading.ranAt(field('Time') || undefined);
      endPackage(name, state, status === 'failed');
    } else if (status) {
      const durationMs = Number(dig(event, 'Elapsed')) * 1000;
      tests.add({ name: `${name} > ${test}`, status, durationMs, failure: failure(printed) });
      state.running.delete(test);
      state.failed ||= status === 'failed';
    }
  });
  for (const [name, state] of packages) {
    if (state.ended) continue;
    reading.partial(`the package ${quote(name)} has no final event`);
    endPackage(name, state, false);
  }
  const counts = tests.endFile();
  if (hasBuildFailure && !counts.errored) reading.partial('a build failed, and its package has no final event');
  return counts;
}

export const goTest: StreamFormat = {
  shape: 'stream',
  name: 'go-test-json',
  provider: testsProvider.id,
  recognises: (head) =>
    /^\{("(Time|ImportPath)": ?"[^"]*", ?)?"Action": ?"(start|run|output|pass|fail|skip|build-output)"/m.test(head),
  read: readGoTest,
};
