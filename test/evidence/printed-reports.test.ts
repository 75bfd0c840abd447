import { expect, test } from 'vitest';
import { Collection } from '../../src/evidence/collection.js';
import { testTables } from '../../src/evidence/providers/tests.js';

/** Each test as "name: outcome", and then why the run is incomplete. */
async function read(text) {
  const collection = new Collection({ columns: {} });
  const bytes = (async function* () {
    yield Buffer.from(text);
  })();
  await collection.read({ path: 'report', role: 'candidate', origin: 'command', bytes });
  const outcomeOf = ({ passed, skipped, failure }) =>
    failure ? `fails ${failure.message}`.trim() : `${passed} pass, ${skipped} skip`;
  const tests = [...collection.tables(testTables).candidate.named].map(
    ([name, tally]) => `${name}: ${outcomeOf(tally)}`,
  );
  return [...tests, ...collection.partial];
}

const STOPPED = '(the run stopped early): fails';

test.each([
  [
    "tape's assertions, after a banner",
    '\n> tape\n\nTAP version 13\n# adds\nok 1 is equal\nok 2 is equal\n# halves\nnot ok 3 is equal\n  ---\n    expected: 1\n    stack: |-\n      ok 9 no test\n  ...\n1..3\n# tests 3\n',
    ['adds > is equal: 2 pass, 0 skip', 'halves > is equal: fails expected: 1'],
  ],
  [
    'subtests, of which only the leaves count',
    'TAP version 14\n# Subtest: a.js\n    # Subtest: adds\n        ok 1 - one\n        not ok 2 - two # TODO later\n        1..2\n    ok 1 - adds # time=3ms\n    1..1\nok 1 - a.js\n1..1\n',
    ['a.js > adds > one: 1 pass, 0 skip', 'a.js > adds > two: 0 pass, 1 skip'],
  ],
  [
    'a file that fails after its subtests passed',
    'TAP version 14\n# Subtest: a.js\n    ok 1 - one\nnot ok 1 - a.js\n1..1\n',
    ['a.js > one: 1 pass, 0 skip', 'a.js: fails'],
  ],
  [
    "AVA's difference, without the YAML around it",
    "TAP version 13\nnot ok 1 - x\n  ---\n    details:\n      'Difference:': |-\n        - 1\n        + 2\n    message: ''\n  ...\n1..1\n",
    ['x: fails Difference: - 1 + 2'],
  ],
  ['TAP with no plan', 'TAP version 13\nok 1 - a\n', ['a: 1 pass, 0 skip', STOPPED]],
  ['TAP that falls short of its plan', '1..2\nok 1 - a\n', ['a: 1 pass, 0 skip', 'report: it plans 2 tests and has 1']],
  [
    'unittest, with output and a subtest',
    `test_a (m.A.test_a) ... noise\nok\ntest_b (m.A)\nDoc. ... skipped 'no'\ntest_c (m.A.test_c) ... \n  test_c (m.A.test_c) (n=1) ... FAIL\n\n${'='.repeat(70)}\nFAIL: test_c (m.A.test_c) (n=1)\n${'-'.repeat(70)}\nTraceback (most recent call last):\n  File "m.py", line 3, in test_c\nAssertionError: 1 != 2\n\n${'-'.repeat(70)}\nRan 3 tests in 0.1s\n`,
    ['m.A.test_a: 1 pass, 0 skip', 'm.A.test_b: 0 pass, 1 skip', 'm.A.test_c: fails AssertionError: 1 != 2'],
  ],
  ['unittest that exits in a test', 'test_a (m.A) ... ok\ntest_b (m.A) ... ', ['m.A.test_a: 1 pass, 0 skip', STOPPED]],
  [
    'unittest that names no test',
    '..\nRan 2 tests in 0.1s\n\nOK\n',
    ['report: it does not name its tests; run with -v'],
  ],
  [
    'Minitest, with a numbered spec',
    'Run options: -v --seed 1\n\nA#test_0001_adds = noise\n0.00 s = .\nA#test_b = 0.00 s = F\n\n  1) Failure:\nA#test_b [test/a.rb:3]:\nExpected: 1\n\n2 runs, 2 assertions, 1 failures\n',
    ['A#adds: 1 pass, 0 skip', 'A#test_b: fails Expected: 1'],
  ],
  [
    'RSpec with a file that did not load',
    JSON.stringify({
      messages: ['An error occurred while loading a.'],
      examples: [],
      summary: { example_count: 0, errors_outside_of_examples_count: 1 },
      summary_line: '',
    }),
    ['(an error outside of examples): fails An error occurred while loading a.'],
  ],
])('%s', async (_, text, expected) => {
  expect(await read(text)).toEqual(expected);
  expect(await read(text.replaceAll('\n', '\r\n'))).toEqual(expected);
});
