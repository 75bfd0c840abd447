import type { Counts } from '../counts.js';
import type { StreamFormat } from '../format.js';
import { printing } from '../format.js';
import { testsProvider, testTables } from '../providers/tests.js';
import type { Reading } from '../reading.js';
import type { ResultFile } from '../result-file.js';
import type { TestStatus } from '../tables/tests.js';
import { FAILURE_TEXT_LENGTH, failureText } from './failure-text.js';

/** Python 3.11 repeats the method after its class. */
const TEST = String.raw`(\w+) \(([\w.<>]+?)(?:\.\1)?\)`;
const STARTED = new RegExp(`^${TEST}`);
const FAILED = new RegExp(`^(?:FAIL|ERROR|UNEXPECTED SUCCESS): ${TEST}`);
const OUTSIDE_TESTS = /^(setUp|tearDown)(Class|Module)$|_FailedTest$/;

/** What `unittest` and Django's runner print when verbose. Tests print into it too, so failures come from the list at the end. */
async function readUnittest(input: ResultFile, reading: Reading): Promise<Counts> {
  const tests = reading.table(testTables);
  const started: { name: string; status: TestStatus }[] = [];
  const failures = new Map<string, { text: string; isSuite: boolean }>();
  let failure: { text: string } | undefined;
  let ran: number | undefined;
  await input.lines((raw) => {
    const line = raw.replace(/\r$/, '');
    const [, method = '', owner = ''] = FAILED.exec(line) ?? STARTED.exec(line) ?? [];
    const name = `${owner}.${method}`;
    const isSuite = OUTSIDE_TESTS.test(method) || OUTSIDE_TESTS.test(owner);
    if (/^Ran \d+ tests? in /.test(line)) {
      ran = (ran ?? 0) + Number.parseInt(line.slice(4), 10);
      failure = undefined;
    } else if (FAILED.test(line)) {
      const added = { text: '', isSuite };
      failure = added;
      if (!failures.has(name)) failures.set(name, added);
    } else if (failure) {
      if (failure.text.length < FAILURE_TEXT_LENGTH && !/^[-=]{20,}$/.test(line)) failure.text += `${line}\n`;
    } else {
      if (method && !isSuite) started.push({ name, status: 'passed' });
      const current = started.at(-1);
      if (current && !isSuite && /^(\S.* \.\.\. )?(skipped ['"]|expected failure$)/.test(line))
        current.status = 'skipped';
    }
  });
  const textOf = (name: string) => () => {
    const text = failures.get(name)?.text ?? '';
    const error = /^(?!Traceback)[\w.]+(Error|Exception|Exit)\b[\s\S]*/m.exec(
      text.slice(Math.max(0, text.lastIndexOf('\n  File '))),
    );
    return {
      ...failureText('', text, reading.localise),
      message: failureText(error?.[0] ?? text, '', reading.localise).message,
    };
  };
  const unfinished = ran === undefined ? started.pop() : undefined;
  for (const { name, status } of started)
    tests.add({ name, status: failures.has(name) ? 'failed' : status, failure: textOf(name) });
  for (const [name, { isSuite }] of failures)
    if (!started.some((test) => test.name === name))
      tests.add({ name, status: 'errored', isSuite, failure: textOf(name) });
  if (unfinished) tests.add({ name: '(the run stopped early)', status: 'errored', isSuite: true });
  else if (started.length === 0 && (ran ?? 0) > failures.size)
    reading.partial('it does not name its tests; run with -v');
  return tests.endFile();
}

export const unittest: StreamFormat = {
  shape: 'stream',
  name: 'unittest',
  provider: testsProvider.id,
  recognises: printing(/^\w+ \([\w.<>]+\)(\r?\n.*)? \.\.\. |^Found \d+ test\(s\)\.|^Ran \d+ tests? in /m),
  read: readUnittest,
};
