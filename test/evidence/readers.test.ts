import { describe, expect, test } from 'vitest';
import { Collection } from '../../src/evidence/collection.js';
import { itemTables } from '../../src/evidence/providers/evals.js';
import { testTables } from '../../src/evidence/providers/tests.js';

const jsonl = (...rows) => rows.map((row) => JSON.stringify(row)).join('\n');

async function read(content, columns = {}, collection = new Collection({ columns }), role = 'candidate') {
  const bytes = (async function* () {
    yield Buffer.from(typeof content === 'string' || Buffer.isBuffer(content) ? content : JSON.stringify(content));
  })();
  const file = await collection.read({ path: 'results', role, origin: 'workspace', bytes });
  return {
    ...file,
    collection,
    notes: [...collection.warnings, ...collection.partial, ...collection.ambiguities].join(),
  };
}

const suite = (body, attributes = '') => `<testsuite name="s" ${attributes}>${body}</testsuite>`;
const sarif = (run) => ({
  version: '2.1.0',
  runs: [
    { tool: { driver: { name: 'lint', rules: [{ id: 'r', defaultConfiguration: { level: 'error' } }] } }, ...run },
  ],
});
const promptfoo = (word, extra = {}) => ({
  success: true,
  failureReason: 0,
  testCase: { vars: { word } },
  prompt: { label: 'one' },
  provider: { id: 'model' },
  gradingResult: { componentResults: [{}] },
  ...extra,
});
const inspect = (samples, status = 'success') => ({ status, eval: { task: 't' }, samples });
const sample = (id, value) => ({ id, scores: { match: { value } } });
const lmEval = (filter, exact_match) => ({ doc_id: 0, resps: [], filter, exact_match });

describe('counts', () => {
  test.each([
    ['suites nest', suite(suite(suite('<testcase name="a"><failure/></testcase>'))), { total: 1, failed: 1 }],
    [
      'reruns are one flaky test',
      suite('<testcase name="a"><flakyFailure/><flakyError/></testcase>'),
      { total: 1, passed: 1, flaky: 1 },
    ],
    [
      'reruns that never pass fail',
      suite('<testcase name="a"><failure/><rerunFailure/></testcase>'),
      { total: 1, failed: 1, flaky: 0 },
    ],
    [
      'a namesake hides no failure',
      suite('<testcase name="a"><failure/></testcase><testcase name="a"/>'),
      { failed: 1 },
    ],
    ['a suite that did not load is errored', suite('', 'tests="0" errors="1"'), { errored: 1 }],
    [
      'CTRF',
      {
        results: {
          tests: [
            { name: 'a', status: 'passed', flaky: true },
            { name: 'b', status: 'failed' },
          ],
        },
      },
      { total: 2, failed: 1, flaky: 1 },
    ],
    [
      'LCOV records merge, with checksums and Windows paths',
      'SF:C:\\r\\a.js\r\nDA:1,0,abc\r\nDA:2,0\r\nend_of_record\r\nSF:C:/r/a.js\nDA:1,3,abc\nend_of_record',
      { files: 1, linesFound: 2, linesHit: 1 },
    ],
    [
      'method lines count once',
      '<coverage><class filename="a"><methods><method><lines><line number="9" hits="1"/></lines></method></methods><lines><line number="1" hits="0"/></lines></class></coverage>',
      { linesFound: 1, linesHit: 0 },
    ],
    [
      'SARIF levels and suppressions',
      sarif({
        results: [
          { ruleId: 'r', level: 'note' },
          { ruleId: 'r' },
          { ruleId: 'x' },
          { ruleId: 'r', suppressions: [{ kind: 'inSource' }] },
        ],
      }),
      { total: 4, note: 1, error: 1, warning: 1, suppressed: 1 },
    ],
    [
      'epochs are repeats',
      inspect([sample(1, 'C'), sample(1, 'I'), sample(2, 'C'), { id: 3, error: {} }]),
      { items: 3, passed: 1, failed: 1, errored: 1 },
    ],
    [
      'promptfoo rows',
      jsonl(
        promptfoo('a'),
        promptfoo('b', { success: false, failureReason: 2 }),
        promptfoo('c', { gradingResult: null }),
      ),
      { items: 3, errored: 1, withoutAssertions: 1 },
    ],
    [
      'SWE-bench',
      { submitted_ids: ['a__b-1', 'a__b-2', 'a__b-3'], resolved_ids: ['a__b-1'], empty_patch_ids: ['a__b-2'] },
      { passed: 1, failed: 1, errored: 1 },
    ],
    [
      'one lm-eval filter',
      jsonl(lmEval('strict', 0), lmEval('loose', 1)),
      { items: 1, passed: 1 },
      { filter: 'loose' },
    ],
    [
      'nested columns',
      jsonl({ k: { n: 1 }, r: { good: true } }, { k: { n: 1 }, r: { good: false } }),
      { items: 1, failed: 1 },
      { id: 'k.n', passed: 'r.good' },
    ],
    [
      'a cut on promptfoo scores',
      jsonl(promptfoo('a', { score: 0.4 }), promptfoo('b', { score: 0.5 })),
      { passed: 1, failed: 1 },
      { passAt: 0.5 },
    ],
    ['a cut on scores', 'id,status,score\na,ok,0.5\nb,ok,0.49', { passed: 1, failed: 1 }, { passAt: 0.5 }],
    ['a verdict beside a run status', 'id,status,passed,score\na,ok,true,1\nb,ok,false,0', { passed: 1, failed: 1 }],
    ['a status that is a verdict', 'id,status,result,score\na,pass,Paris,1\nb,fail,,0', { passed: 1, failed: 1 }],
    [
      'a spreadsheet',
      '\uFEFFRun of May\r\n\r\nID;Passed;Score\r\na;TRUE;0,9\r\n;;\r\nb;pass;1\r\nc;0;0,1\r\n',
      { items: 3, passed: 2, failed: 1 },
    ],
  ])('%s', async (_name, content, counts, columns = {}) => {
    expect((await read(content, columns)).counts).toMatchObject(counts);
  });

  test('rows with a failureReason of their own are not taken for promptfoo', async () => {
    const rows = jsonl(
      { id: 'a', success: true, failureReason: null },
      { id: 'b', success: false, failureReason: 'wrong' },
    );
    expect(await read(rows)).toMatchObject({ format: 'jsonl', counts: { items: 2, passed: 1, failed: 1 } });
  });
});

test.each([
  ['a failed scanner', sarif({ results: [], invocations: [{ executionSuccessful: false }] }), 'reports that it failed'],
  ['a cancelled log', inspect([sample(1, 'C')], 'cancelled'), 'cancelled'],
  ['a summary', inspect([]), 'no samples'],
  ['two prompts', jsonl(promptfoo('a'), promptfoo('a', { prompt: { label: 'two' } })), '2 prompts'],
  ['two providers', jsonl(promptfoo('a'), promptfoo('a', { provider: { id: 'other' } })), '2 providers'],
  ['another provider than the chosen one', jsonl(promptfoo('a')), 'only the provider "model"', { provider: 'large' }],
  ['two filters', jsonl(lmEval('strict', 0), lmEval('loose', 1)), '2 filters'],
  ['rows without ids', jsonl({ passed: true }, { passed: true }), '2 rows have no id'],
  [
    'a wrong suite total',
    `<testsuites>${suite('<testcase name="a"/>', 'tests="5"')}</testsuites>`,
    'total 5, counted 1',
  ],
  ['failures that no case has', suite('<testcase name="a"/>', 'failures="1"'), 'report failures'],
])('%s is pointed out', async (_name, content, note, columns = {}) => {
  expect((await read(content, columns)).notes).toContain(note);
});

test.each([
  ['a run status beside a score', jsonl({ id: 'a', status: 'success', score: 0 }), /row 1: .*columns.passAt/],
  ['a status against a result', 'id,status,result\na,ok,fail', /line 2: .*disagree/],
  ['two verdicts', 'id,success,correct\na,true,false', /line 2: .*disagree/],
  ['a doubtful comma', 'id,passed,latency_ms\na,true,"1,200"', /line 2: .*thousands/],
  ['a doubtful comma in a record', 'slice,value\na,"1,200"', /line 2: .*thousands/],
  ['a row of units', 'id,passed,latency_ms\n,,ms\na,true,1', /line 2: .*units/],
  ['LCOV with bare CRs', 'TN:\rSF:a.js\rDA:1,1\rend_of_record', /CR alone/],
  ['an undeclared encoding', Buffer.from('id,passed\ngröße,true', 'latin1'), /UTF-8/],
  ['cut-off XML', '<testsuite><testcase name="a"/>', /not well-formed/],
  ['cut-off LCOV', 'SF:a.js\nDA:1,1\n', /cut off/],
  ['cut-off JSONL', '{"id":1,"passed":true}\n{"id":2,"pas', /line 2/],
])('%s is refused, with the cause', async (_name, content, message) => {
  await expect(read(content)).rejects.toThrow(message);
});

test('a failure and its teardown error pair as one test', async () => {
  const { collection } = await read(suite('<testcase name="a"/>'));
  await read(
    suite('<testcase name="a"><failure/></testcase><testcase name="a"><error/></testcase>'),
    {},
    collection,
    'baseline',
  );
  const { baseline, candidate } = collection.tables(testTables);
  expect(baseline.named.size).toBe(1);
  expect(baseline.lostIn(candidate).missing).toEqual([]);
});

test('promptfoo ids depend on neither the prompt nor the order', async () => {
  const { collection } = await read(jsonl(promptfoo('a'), promptfoo('b')));
  const prompt = { label: 'new' };
  await read(jsonl(promptfoo('b', { prompt }), promptfoo('a', { prompt })), {}, collection, 'baseline');
  expect(collection.tables(itemTables).candidate.names.ids.size).toBe(2);
});
