import type { Counts } from '../counts.js';
import type { StreamFormat } from '../format.js';
import { printing } from '../format.js';
import { testsProvider, testTables } from '../providers/tests.js';
import type { Reading } from '../reading.js';
import type { ResultFile } from '../result-file.js';
import type { TestStatus } from '../tables/tests.js';
import { FAILURE_TEXT_LENGTH, failureText } from './failure-text.js';

const STARTED = /^(\S.*?#test_.*?) = /;
const ENDED = /(?:^| )[\d.]+ s = ([.FES])$/;
const STATUSES: Record<string, TestStatus> = { '.': 'passed', F: 'failed', E: 'errored', S: 'skipped' };

/** What Minitest prints when verbose. A test's own output may stand between its name and its result. */
async function readMinitest(input: ResultFile, reading: Reading): Promise<Counts> {
  const tests = reading.table(testTables);
  const results: { name: string; status: TestStatus }[] = [];
  const texts = new Map<string, string>();
  let name: string | undefined;
  let told: string | undefined;
  let isAtHeading = false;
  let ran: number | undefined;
  await input.lines((raw) => {
    const line = raw.replace(/\r$/, '');
    if (/^\d+ runs, \d+ assertions/.test(line)) {
      ran = (ran ?? 0) + Number.parseInt(line, 10);
      told = undefined;
    } else if (/^\s*(\d+\) )?(Failure|Error|Skipped):$/.test(line)) isAtHeading = true;
    else if (isAtHeading) {
      const [, test = line, place = ''] = /^(.*?)(?: \[(.*)\])?:$/.exec(line) ?? [];
      told = test;
      texts.set(told, `\n at ${place}\n`);
      isAtHeading = false;
    } else if (told && !ENDED.test(line)) texts.set(told, `${texts.get(told)}${line}\n`.slice(0, FAILURE_TEXT_LENGTH));
    else {
      told = undefined;
      name = STARTED.exec(line)?.[1] ?? name;
      const status = STATUSES[ENDED.exec(line)?.[1] ?? ''];
      if (name && status) results.push({ name, status });
    }
  });
  for (const result of results) {
    const text = texts.get(result.name) ?? '';
    const message = text.replace(/^\n at .*|^\s+\S+:\d+:in .*/gm, '');
    // Specs are numbered in the order in which they are written.
    tests.add({
      ...result,
      name: result.name.replace(/#test_\d{4}_/, '#'),
      failure: () => ({
        ...failureText('', text, reading.localise),
        message: failureText(message, '', reading.localise).message,
      }),
    });
  }
  if (ran === undefined) tests.add({ name: '(the run stopped early)', status: 'errored', isSuite: true });
  else if (ran !== results.length) reading.partial(`it names ${results.length} of ${ran} tests; run with -v`);
  return tests.endFile();
}

export const minitest: StreamFormat = {
  shape: 'stream',
  name: 'minitest',
  provider: testsProvider.id,
  recognises: printing(/^Run options: .*--seed \d+/m),
  read: readMinitest,
};
