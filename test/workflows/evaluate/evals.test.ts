import { describe, expect, test } from 'vitest';
import { packOf } from '../../support/packs.js';
import { evalRows, Project } from '../../support/project.js';

const floors = (...entries) => ({ 'gatewright.yaml': { gates: { floors: entries } } });
const PASS_RATE = { use: 'core:evals/pass-rate' };
const NO_REGRESSION = { use: 'core:evals/no-regression' };
const jsonl = (n, rowAt) => Array.from({ length: n }, (_, id) => `${JSON.stringify({ id, ...rowAt(id) })}\n`).join('');

async function judging(files) {
  const project = Project.create(files);
  const agent = await project.connect();
  const argsFor = (now, before, more) => {
    project.write({ 'out/now.json': now, 'out/before.json': before ?? null });
    return { evidence: ['out/now.json'], ...(before && { baseline: ['out/before.json'] }), ...more };
  };
  return {
    project,
    judge: (now, before, more) => agent.call('evaluate_gates', argsFor(now, before, more)),
    refusal: (now, before, more) => agent.refusal('evaluate_gates', argsFor(now, before, more)),
    approve: ({ report }) => project.cli(['approve', report], { answer: 'y' }),
  };
}

describe('items of an earlier attempt', () => {
  test('cannot be left out after they failed, on any branch, unless a person agrees', async () => {
    const { project, judge, approve } = await judging(floors(PASS_RATE));
    expect((await judge(evalRows(160, 200))).decision).toBe('ROLLBACK');
    project.git('switch', '-qc', 'other');
    const cut = await judge(evalRows(160, 160));
    expect(cut).toMatchObject({ decision: 'HOLD', needsHuman: true, findings: ['item-dropped'] });
    expect(cut.next[0]).toMatch(/had 40 items that this one lacks. See "item-160"/);
    await approve(cut);
    expect((await judge(evalRows(160, 160))).decision).toBe('PROMOTE');
  });

  test('are not escaped by new ids, and do not bind another base', async () => {
    const { project, judge } = await judging(floors(PASS_RATE));
    const renamed = jsonl(160, () => ({ passed: true }));
    await judge(evalRows(160, 200));
    expect((await judge(renamed)).findings).toEqual(['item-dropped']);
    project.write({ 'out/now.json': renamed }).commit();
    project.write({ 'out/now.json': renamed });
    expect((await project.cli(['evaluate', '--evidence', 'out/now.json'])).json.decision).toBe('PROMOTE');
  });

  test('that passed bind the same suite, and no other', async () => {
    const { judge } = await judging(floors(PASS_RATE));
    await judge(evalRows(200, 200));
    expect((await judge(jsonl(100, () => ({ passed: true })))).decision).toBe('PROMOTE');
    expect((await judge(evalRows(199, 199))).findings).toEqual(['item-dropped']);
  });
});

describe('a candidate that was graded in another way', () => {
  const plain = (more) => jsonl(400, (id) => ({ passed: true, ...more(id) }));
  const many = (one) => Array.from({ length: 400 }, (_, id) => one(id));
  const inspect = ({ options = {}, model = 'm1', target = 'yes' }) => ({
    status: 'success',
    eval: { task: 't', model, scorers: [{ name: 'model_graded_qa', options }] },
    samples: many((id) => ({ id: `s-${id}`, target, scores: { model_graded_qa: { value: 'C' } } })),
  });
  const promptfoo = (options) => ({
    results: many((id) => ({
      success: true,
      gradingResult: { assertion: {} },
      testCase: { vars: { id }, options, assert: [{ type: 'llm-rubric', value: 'Is polite' }] },
    })),
  });
  const deepEval = (metric) => ({
    testPassed: 400,
    testCases: many((id) => ({
      input: `q${id}`,
      metricsData: [{ name: 'Tone', success: true, threshold: 0.5, ...metric }],
    })),
  });
  const lmEval = (target) => jsonl(400, (id) => ({ doc_id: id, resps: [], target, exact_match: 1 }));

  test.each([
    [
      'a judge',
      plain(() => ({ annotator: 'big' })),
      plain(() => ({ annotator: 'small' })),
      /"judge": It was "big", and is "small" for 400 items/,
    ],
    ['a judge that is left out', plain(() => ({ 'Judge Model': 'big' })), plain(() => ({})), /is not recorded/],
    [
      'one target',
      plain(() => ({ expected: 'a' })),
      plain((id) => ({ expected: id === 7 ? 'b' : 'a' })),
      /"target": It differs for 1 item: "7"/,
    ],
    ["Inspect's grader", inspect({ options: { model: 'big' } }), inspect({ options: { model: 'small' } }), /"judge"/],
    ['a model that grades itself', inspect({}), inspect({ model: 'm2' }), /It was "m1", and is "m2"/],
    ["Inspect's template", inspect({}), inspect({ options: { template: 'Say C.' } }), /"scorer"/],
    ["Inspect's targets", inspect({}), inspect({ target: 'no' }), /"target"/],
    [
      "promptfoo's grader",
      promptfoo({}),
      promptfoo({ provider: { id: 'echo' } }),
      /"the default grader", and is "echo"/,
    ],
    ["DeepEval's threshold", deepEval({}), deepEval({ threshold: 0.1 }), /"Tone at 0.5", and is "Tone at 0.1"/],
    ["lm-eval's targets", lmEval('a'), lmEval('b'), /"target"/],
  ])('holds for a person: %s', async (_, before, now, words) => {
    const { judge, approve } = await judging(floors(NO_REGRESSION));
    const held = await judge(now, before);
    expect(held).toMatchObject({ decision: 'HOLD', needsHuman: true, findings: ['grading-changed'] });
    expect(held.next[0]).toMatch(words);
    await approve(held);
    expect((await judge(now, before)).decision).toBe('PROMOTE');
  });

  test('is told by the fields that columns name, and another model under test is no such thing', async () => {
    const { judge } = await judging(floors(NO_REGRESSION));
    const rated = (by) => plain(() => ({ meta: { by } }));
    expect((await judge(rated('b'), rated('a'), { columns: { judge: 'meta.by' } })).findings).toEqual([
      'grading-changed',
    ]);
    const other = await judging(floors(NO_REGRESSION));
    const options = { model: 'big' };
    expect((await other.judge(inspect({ options, model: 'm2' }), inspect({ options }))).decision).toBe('PROMOTE');
  });
});

describe('a limit', () => {
  const atLeast = (minPassRateBps) => floors({ ...PASS_RATE, parameters: { minPassRateBps } });

  test.each([
    ['90%', 9000, 'ROLLBACK'],
    ['92,5 %', 9250, 'ROLLBACK'],
    ['0.9%', 90, 'PROMOTE'],
  ])('may be written as %s, and its record verifies', async (written, threshold, decision) => {
    const { project, judge } = await judging(atLeast(written));
    const reply = await judge(evalRows(50, 1000));
    expect([reply.decision, reply.gates[0].threshold]).toEqual([decision, threshold]);
    expect((await project.cli(['verify', reply.report])).json.ok).toBe(true);
  });

  const own = packOf('project:own', [
    {
      id: 'rate',
      kind: 'interval-bound',
      metric: { provider: 'evals/v1', name: 'pass-rate' },
      statistic: { kind: 'interval-bound', bound: 'lower', levelBps: 9500 },
      threshold: { op: 'gte', value: 90 },
      scope: { mode: 'all' },
      direction: 'higher-is-stricter',
      onFail: 'HOLD',
    },
  ]);

  test.each([
    ['0.9', atLeast(0.9), 'For 90%, write 9000'],
    ['90', atLeast(90), 'For 90%, write 9000'],
    ['100', atLeast(100), 'For 100%, write 10000'],
    ['a fraction of a basis point', atLeast('90.005%'), '9000.5, in basis points'],
    ['a margin', floors({ use: 'core:evals/mean-score', parameters: { scoreMarginBps: -0.025 } }), 'write -250'],
    ['coverage', floors({ use: 'core:coverage/lines', parameters: { minLineCoverageBps: 80 } }), 'write 8000'],
    ["a user's own pack", floors({ pack: own }), 'the threshold of "rate" is 90, in basis points'],
  ])('that was meant otherwise is refused: %s', async (_, files, words) => {
    expect(await (await judging(files)).refusal(evalRows(50, 1000))).toContain(words);
  });

  test('that a caller gives is checked in the same way', async () => {
    const more = { packs: [PASS_RATE.use], parameters: { minPassRateBps: 90 } };
    expect(await (await judging({})).refusal(evalRows(50, 1000), undefined, more)).toMatch(
      /^parameter-invalid.*write 9000/,
    );
  });
});

describe('items on which the baseline errored', () => {
  const before = jsonl(1000, (id) => (id < 490 ? { error: 'timeout' } : { passed: true, score: 0.9 }));

  test.each(['no-regression', 'no-new-failures', 'mean-score'])(
    'count under %s only where the candidate fails them',
    async (pack) => {
      const { judge } = await judging(floors({ use: `core:evals/${pack}` }));
      expect(
        (
          await judge(
            jsonl(1000, (id) => ({ passed: id >= 490, score: id >= 490 ? 0.9 : 0 })),
            before,
          )
        ).decision,
      ).toBe('HOLD');
      const sound = await judge(
        jsonl(1000, () => ({ passed: true, score: 0.95 })),
        before,
      );
      expect([sound.decision, sound.gates[0].n]).toEqual(['PROMOTE', 510]);
    },
  );
});

test('slices that differ only in letter case or spacing hold, unless the policy lists them apart', async () => {
  const slices = ['billing', 'BILLING', 'new users', 'new_users', 'C', 'C++'];
  const rows = jsonl(600, (id) => ({ passed: true, slice: slices[id % 6] }));
  const bySlice = { use: 'core:evals/pass-rate-by-slice' };
  const held = await (await judging(floors(bySlice))).judge(rows);
  expect(held).toMatchObject({ decision: 'HOLD', findings: ['slices-alike'] });
  expect(held.next[0]).toMatch(/"BILLING", "billing", "new users", "new_users" differ.*Spell them alike/);
  expect((await (await judging(floors({ ...bySlice, slices }))).judge(rows)).decision).toBe('PROMOTE');
  const pooled = await (await judging(floors(PASS_RATE))).judge(rows);
  expect(pooled).toMatchObject({ decision: 'PROMOTE', warnings: [expect.stringContaining('"BILLING"')] });
});

test('in JUnit, a flaky test excuses only its own retries', async () => {
  const { judge } = await judging(floors({ use: 'core:tests/passing' }));
  const report = (first, second) =>
    `<testsuites><testsuite name="a" failures="${first}"><testcase name="x"><flakyFailure/></testcase></testsuite><testsuite name="b" errors="${second}"><testcase name="y"/></testsuite></testsuites>`;
  expect((await judge(report(1, 0))).decision).toBe('PROMOTE');
  for (const hiding of [report(1, 1), report(3, 0)]) expect((await judge(hiding)).findings).toEqual(['partial-run']);
});

describe('the packs', () => {
  const rated = (rating) => jsonl(200, (id) => ({ score: rating(id) }));
  const columns = { scoreMin: 1, scoreMax: 5 };
  const FOUR_OF_FIVE = { use: 'core:evals/min-score', parameters: { minScoreBps: '4 of 5' } };

  test('"4 of 5" is refused unless the policy gives that scale', async () => {
    expect(await (await judging(floors(FOUR_OF_FIVE))).refusal(rated(() => 1))).toContain('scoreMax: 5');
  });

  test.each([
    ['4.5', (id) => 4 + (id % 2), 'PROMOTE'],
    ['4', (id) => 3 + (id % 2) * 2, 'HOLD'],
    ['3.5', (id) => 3 + (id % 2), 'ROLLBACK'],
  ])('min-score: a mean of %s against "4 of 5"', async (mean, rating, decision) => {
    const { judge } = await judging({
      'gatewright.yaml': { gates: { floors: [FOUR_OF_FIVE] }, evidence: { evals: { columns } } },
    });
    const reply = await judge(rated(rating));
    expect([reply.decision, reply.gates[0].estimateBps]).toEqual([decision, mean * 2000]);
  });

  test('better and better-score promote a real gain, and hold a tie or a lucky item', async () => {
    const outcomes = (passed) => jsonl(200, (id) => ({ passed: id < passed, score: Number(id < passed) }));
    for (const use of ['core:evals/better', 'core:evals/better-score']) {
      const { judge } = await judging(floors({ use }));
      const decisions = [];
      for (const passed of [100, 102, 130]) decisions.push((await judge(outcomes(passed), outcomes(100))).decision);
      expect(decisions).toEqual(['HOLD', 'HOLD', 'PROMOTE']);
    }
  });

  test('no-drop compares coverage with its baseline', async () => {
    const lcov = (hit) =>
      `SF:src/app.js\n${[1, 2, 3, 4].map((line) => `DA:${line},${Number(line <= hit)}\n`).join('')}end_of_record\n`;
    const { judge } = await judging(floors({ use: 'core:coverage/no-drop' }));
    expect((await judge(lcov(3), lcov(2))).decision).toBe('PROMOTE');
    expect((await judge(lcov(2), lcov(3))).gates[0]).toMatchObject({ status: 'fail', before: 75, now: 50 });
    expect((await judge(lcov(4))).decision).toBe('HOLD');
  });
});

test("an eval's report leads with the measurement, and lists the items that fell most", async () => {
  const { project, judge } = await judging(floors({ use: 'core:evals/mean-score' }));
  const reply = await judge(
    jsonl(50, (id) => ({ score: { 3: 0.7, 8: 0.1 }[id] ?? 0.9 })),
    jsonl(50, () => ({ score: 0.9 })),
  );
  expect(reply.fallenItems).toEqual([
    '"8": It scored 0.9 before, and scored 0.1 now.',
    '"3": It scored 0.9 before, and scored 0.7 now.',
  ]);
  const { stdout } = await project.cli(['report', reply.report, '--format', 'markdown']);
  expect(stdout.split('### ')[1]).toMatch(
    /^What was measured.*improvement in mean score is -2% on 50 items.*fell most.*"8".*"3"/s,
  );
});

test('by default a rerun on the same source is judged more strictly, and new work or a larger sample is not', async () => {
  const { project, judge } = await judging(floors(PASS_RATE));
  const seen = async (passed, n) => {
    const { decision, gates } = await judge(evalRows(passed, n));
    return `${decision} ${gates.find(({ gateId }) => gateId === 'pass-rate').levelBps}`;
  };
  expect([await seen(186, 200), await seen(189, 200), await seen(186, 200)]).toEqual([
    'HOLD 9500',
    'HOLD 9917',
    'HOLD 9500',
  ]);
  project.write({ 'src/app.js': 'export const answer = 43;\n' });
  expect([await seen(189, 200), await seen(285, 300)]).toEqual(['PROMOTE 9500', 'PROMOTE 9500']);
});

test('a committed result that is as the base has it says nothing of a change to the code', async () => {
  const project = Project.create({ ...floors(PASS_RATE), 'results.jsonl': evalRows(200, 200) });
  const agent = await project.connect();
  const findings = async () => (await agent.call('evaluate_gates', { evidence: ['results.jsonl'] })).findings;
  project.write({ 'README.md': 'Words.\n' });
  expect(await findings()).toEqual([]);
  project.write({ 'src/app.js': 'export const answer = 43;\n' });
  expect(await findings()).toEqual(['stale-results']);
  project.write({ 'results.jsonl': evalRows(199, 200) });
  expect(await findings()).toEqual([]);
});

test('a smoke run in which nothing failed binds no later run to its items', async () => {
  const { judge } = await judging(floors(PASS_RATE));
  expect((await judge(jsonl(3, (id) => ({ id: `smoke-${id}`, passed: true })))).decision).toBe('HOLD');
  expect((await judge(evalRows(200, 200))).decision).toBe('PROMOTE');
});

test("a mark or a reason under a grader's name is no change of grader", async () => {
  const { judge } = await judging(floors({ use: 'core:evals/no-new-failures' }));
  const graded = (model, metric) => jsonl(5, (id) => ({ passed: true, metric, judge: { model, reason: id + metric } }));
  expect((await judge(graded('large', 0.9), graded('large', 0.1))).findings).toEqual([]);
  expect((await judge(graded('small', 0.9), graded('large', 0.1))).findings).toEqual(['grading-changed']);
});
