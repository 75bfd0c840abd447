import { expect, test } from 'vitest';
import { evalRows, nodeCommand, Project } from '../../support/project.js';
import { shop } from '../../support/starter.js';

const rows = (n, make) =>
  Array.from({ length: n }, (_, at) =>
    [make(at)]
      .flat()
      .map((row) => `${JSON.stringify({ id: `item-${at}`, ...row })}\n`)
      .join(''),
  ).join('');
const trials = (...outcomes) => outcomes.map((passed) => ({ passed }));

async function judge(pack, candidate, baseline = undefined, more = {}) {
  const agent = await Project.create()
    .write({ 'out/now': candidate, 'out/before': baseline ?? '' })
    .connect();
  return agent.call('evaluate_gates', {
    packs: [`core:evals/${pack}`],
    evidence: ['out/now'],
    ...(baseline && { baseline: ['out/before'] }),
    ...more,
  });
}
const rowOf = ({ gates }, id) => gates.find(({ gateId }) => gateId.includes(id));

test('one trial an item is compared with the chance of passing one of the four, and not all four', async () => {
  // The baseline passes 75% of its trials and no item whole. The candidate passes 50%.
  const baseline = rows(400, () => trials(true, true, true, false));
  const worse = await judge('no-regression', evalRows(200, 400), baseline);
  expect([worse.decision, rowOf(worse, 'regression').estimateBps]).toEqual(['ROLLBACK', -2500]);
  expect((await judge('no-new-failures', evalRows(200, 400), baseline)).decision).not.toBe('PROMOTE');
  expect((await judge('no-regression', evalRows(380, 400), baseline)).decision).toBe('PROMOTE');
});

test.each(['no-regression', 'no-new-failures', 'mean-score'])(
  'a baseline that errored on nearly every item shows nothing to %s',
  async (pack) => {
    const result = await judge(
      pack,
      rows(3000, (at) => ({ passed: at < 300, score: Number(at < 300) })),
      rows(3000, (at) => (at < 300 ? { passed: true, score: 1 } : { error: 'down' })),
    );
    expect([result.decision, result.warnings.join()]).toEqual(['HOLD', expect.stringContaining('errored on 2700')]);
  },
);

test('a few errored items of the baseline are no pairs', async () => {
  expect(
    rowOf(
      await judge(
        'no-regression',
        evalRows(200, 200),
        rows(200, (at) => (at < 10 ? { error: 'down' } : { passed: true })),
      ),
      'regression',
    ).n,
  ).toBe(190);
});

test('p95 latency is over calls, and calls that timed out stay in it', async () => {
  const call = (latencyMs) => ({ passed: true, latencyMs, costUsd: 0 });
  expect(
    rowOf(
      await judge(
        'budget',
        rows(20, () => [...new Array(9).fill(call(100)), call(30_000)]),
      ),
      'p95',
    ),
  ).toMatchObject({ status: 'fail', n: 200, value: 30_000 });
  expect(
    (
      await judge(
        'budget',
        rows(100, (at) => (at < 10 ? { error: 'timeout' } : call(100))),
      )
    ).decision,
  ).toBe('HOLD');
  expect(
    (
      await judge(
        'budget',
        rows(100, (at) => (at < 2 ? { error: 'timeout' } : call(100))),
      )
    ).decision,
  ).toBe('PROMOTE');
});

test.each([
  ['cost-change', 0.013, 'HOLD'],
  ['cost-change', 0.011, 'PROMOTE'],
  ['latency-change', 0.013, 'HOLD'],
])('%s from 0.01 to %d gives %s', async (pack, now, decision) => {
  const run = (value) => rows(20, () => ({ passed: true, costUsd: value, latencyMs: value }));
  expect(await judge(pack, run(now), run(0.01))).toMatchObject({
    decision,
    gates: expect.arrayContaining([expect.objectContaining({ before: 0.01, now })]),
  });
});

test('where the set is fixed, the advice is how many of its items must pass', async () => {
  const ids = (from, to) => Array.from({ length: to - from }, (_, at) => `a__b-${from + at}`);
  const { next } = await judge('pass-rate', { resolved_ids: ids(0, 94), unresolved_ids: ids(94, 100) });
  // Clopper-Pearson's lower limit is 88.7% for 95 of 100, and 90.07% for 96.
  expect(next[0]).toMatch(/fixed set of items, so more items will not help. It would pass if 2 more/);
});

test.each([
  ['all', { events: 180, method: 'clopper-pearson', estimateBps: 9000 }],
  ['any', { events: 200, method: 'clopper-pearson' }],
  ['mean', { method: 'gaffke', estimateBps: 9500, status: 'pass' }],
])('repeats: %s', async (repeats, row) => {
  expect(
    rowOf(
      await judge(
        'pass-rate',
        rows(200, (at) => trials(true, at >= 20)),
        undefined,
        { columns: { repeats } },
      ),
      'pass-rate',
    ),
  ).toMatchObject({ n: 200, ...row });
});

test('200 questions about ten documents count as ten, across slices too', async () => {
  const questions = (failing) =>
    rows(200, (at) => ({ passed: at >= failing, doc: `d${at % 10}`, slice: at < 100 ? 'easy' : 'hard' }));
  const columns = { cluster: 'doc' };
  expect(rowOf(await judge('pass-rate', questions(0), undefined, { columns }), 'pass-rate')).toMatchObject({
    n: 10,
    lowerBps: 6915,
    status: 'fail',
  });
  expect(rowOf(await judge('pass-rate', questions(3), undefined, { columns }), 'pass-rate')).toMatchObject({
    n: 10,
    method: 'gaffke',
  });
  expect(rowOf(await judge('no-regression', questions(0), questions(0), { columns }), 'regression')).toMatchObject({
    n: 10,
    status: 'fail',
  });
});

test('a scale may start anywhere and run either way, and an error takes its worst value', async () => {
  const columns = { scoreMin: 1, scoreMax: 5, lowerIsBetter: true };
  const baseline = rows(200, () => ({ score: 3 }));
  expect(
    rowOf(
      await judge(
        'mean-score',
        rows(200, () => ({ score: 2 })),
        baseline,
        { columns },
      ),
      'mean-score',
    ),
  ).toMatchObject({ status: 'pass', estimateBps: 2500 });
  expect(
    rowOf(
      await judge(
        'mean-score',
        rows(200, (at) => (at < 100 ? { error: 'x' } : { score: 3 })),
        baseline,
        { columns },
      ),
      'mean-score',
    ),
  ).toMatchObject({ outcome: 'HOLD', estimateBps: -2500 });
});

test('small slices do not stop an improvement, and one that is shown worse does', async () => {
  const run = (fails) => rows(600, (at) => ({ slice: at < 20 ? 'small' : `s${at % 8}`, passed: !fails(at) }));
  const baseline = run((at) => at >= 500);
  expect(
    (
      await judge(
        'no-slice-regression',
        run((at) => at === 0 || at >= 560),
        baseline,
      )
    ).decision,
  ).toBe('PROMOTE');
  expect(
    (
      await judge(
        'no-regression-by-slice',
        run((at) => at === 0 || at >= 560),
        baseline,
      )
    ).decision,
  ).toBe('HOLD');
  const collapsed = await judge(
    'no-slice-regression',
    run((at) => at < 15 || at >= 560),
    baseline,
  );
  expect([collapsed.decision, collapsed.gates[0]]).toMatchObject([
    'ROLLBACK',
    { slice: 'small', reason: 'shown-worse' },
  ]);
});

test('named floors gate one file on several scorers, and their record verifies and replays', async () => {
  const scored = (faithfulness, toxicity) => rows(300, () => ({ scores: { faithfulness, toxicity } }));
  const floors = [
    { use: 'core:evals/mean-score', name: 'faithfulness', columns: { score: 'scores.faithfulness' } },
    { use: 'mean-score', name: 'toxicity', columns: { score: 'scores.toxicity', lowerIsBetter: true } },
  ];
  const policy = { gates: { floors }, evidence: { evals: { files: ['out/now'], baseline: ['baseline.jsonl'] } } };
  const project = Project.create({ 'gatewright.yaml': policy, 'baseline.jsonl': scored(0.8, 0.1) }).write({
    'out/now': scored(0.9, 0.4),
  });
  const agent = await project.connect();
  const { gates, report } = await agent.call('evaluate_gates');
  expect(gates.map(({ gateId, outcome }) => `${gateId} ${outcome}`).slice(0, 2)).toEqual([
    'toxicity-mean-score ROLLBACK',
    'faithfulness-mean-score PROMOTE',
  ]);
  expect((await agent.call('verify_report', { report })).ok).toBe(true);
  const replayed = await agent.call('run_sensitivity_replay', {
    report,
    variants: [{ id: 'wide', parameters: { 'toxicity.scoreMarginBps': -5000 } }],
  });
  expect(replayed.rows).toMatchObject([
    { decision: 'PROMOTE', violatesFloor: true, gates: [{ gateId: 'toxicity-mean-score' }] },
  ]);
  expect(await agent.refusal('evaluate_gates', { parameters: { 'toxicity.scoreMarginBps': -5000 } })).toMatch(
    /^floor-loosened/,
  );
});

test('under retries: sequential, a sample that only grows costs no attempt, and any other change does', async () => {
  const project = Project.create({
    'gatewright.yaml': { gates: { floors: [{ use: 'core:evals/pass-rate' }] }, retries: 'sequential' },
  });
  const agent = await project.connect();
  const look = async (n, every = 25) => {
    project.write({ 'out/now': rows(n, (at) => ({ passed: at % every !== 3 })) });
    const result = await agent.call('evaluate_gates', { evidence: ['out/now'] });
    expect((await agent.call('verify_report', { report: result.report })).ok).toBe(true);
    return [result.decision, result.attempt, rowOf(result, 'pass-rate').method];
  };
  expect([await look(50), await look(100), await look(400)]).toEqual([
    ['HOLD', 1, 'mixture'],
    ['HOLD', 1, 'mixture'],
    ['PROMOTE', 1, 'mixture'],
  ]);
  expect([(await look(150))[1], (await look(500, 26))[1], (await look(600, 26))[1]]).toEqual([2, 3, 3]);
  expect(await agent.call('plan_sample_size', { thresholdBps: 9000, expectedBps: 9600 })).toMatchObject({
    method: 'mixture',
    levelBps: 9750,
  });
});

test("plan_sample_size agrees with Gaffke's bound", async () => {
  const { n } = await (await Project.create().connect()).call('plan_sample_size', {
    marginBps: -250,
    discordantBps: 0,
    method: 'gaffke',
  });
  const unchanged = async (size) =>
    (
      await judge(
        'mean-score',
        rows(size, () => ({ score: 0.5 })),
        rows(size, () => ({ score: 0.5, note: 1 })),
      )
    ).decision;
  expect([await unchanged(n), await unchanged(n - 1)]).toEqual(['PROMOTE', 'HOLD']);
});

test('two arms of one promptfoo file are the candidate and the baseline', async () => {
  const result = (label, q, success) => ({
    success,
    score: Number(success),
    prompt: { label },
    provider: { id: 'm' },
    vars: { q },
    gradingResult: { componentResults: [{}] },
  });
  const file = {
    results: { results: ['a', 'b'].flatMap((q) => [result('old', q, true), result('new', q, q === 'a')]) },
  };
  expect(
    rowOf(
      await judge('no-new-failures', file, undefined, { columns: { prompt: 'new', baselinePrompt: 'old' } }),
      'failures',
    ),
  ).toMatchObject({ n: 2, events: 1 });
  await expect(
    judge('no-new-failures', file, undefined, { columns: { prompt: 'new', baselinePrompt: 'new' } }),
  ).rejects.toThrow('evidence-ambiguous');
});

test('DeepEval cases pair by their input, and a metric that errored is no failure', async () => {
  const metric = (name, success, more) => ({ name, success, score: Number(success), ...more });
  const run = (...cases) => ({
    testRunData: {
      metricsScores: [],
      testCases: cases.map(([input, ...metricsData], at) => ({ name: `test_case_${at}`, input, metricsData })),
    },
  });
  const before = run(
    ['a', metric('Faithfulness', true), metric('Bias', true)],
    ['b', metric('Faithfulness', false), metric('Bias', true)],
  );
  const now = run(
    ['b', metric('Faithfulness', false), metric('Bias', true)],
    ['a', metric('Faithfulness', true), metric('Bias', false, { error: 'Timed out' })],
  );
  expect((await judge('no-new-failures', now, before)).next[0]).toContain('"a #');
  expect((await judge('no-new-failures', now, before, { columns: { passed: 'faithfulness' } })).decision).toBe(
    'PROMOTE',
  );
});

test("HELM's scenarios keep their instances apart, whatever the model, and perturbed ones are left out", async () => {
  const entry = (mean, more = {}) => ({
    instance_id: 'id1',
    train_trial_index: 0,
    stats: [{ name: { name: 'exact_match' }, mean }],
    ...more,
  });
  const path = (subject, model) => `out/mmlu:subject=${subject},model=${model}/per_instance_stats.json`;
  const project = Project.create().write({
    [path('law', 'a')]: [entry(1)],
    [path('art', 'a')]: [entry(0)],
    [path('law', 'b')]: [entry(1), entry(0, { perturbation: { name: 'typos' } })],
    [path('art', 'b')]: [entry(0)],
  });
  const result = await (await project.connect()).call('evaluate_gates', {
    packs: ['core:evals/no-new-failures'],
    evidence: ['out/*=b/*'],
    baseline: ['out/*=a/*'],
  });
  expect([result.decision, rowOf(result, 'failures').n]).toEqual(['PROMOTE', 2]);
});

const SIZE = { bundle: { file: 'out/size.json', pointer: '/*/size', take: 'sum', unit: 'bytes' } };

async function judgeSize(floor, content, rule = {}, files = {}) {
  const policy = {
    gates: { floors: [{ name: 'bundle', ...floor }] },
    evidence: { numbers: { values: SIZE, ...rule } },
  };
  return (
    await Project.create({ 'gatewright.yaml': policy, ...files })
      .write({ 'out/size.json': content })
      .connect()
  ).call('evaluate_gates');
}
const sizes = (...list) => list.map((size) => ({ name: 'a', passed: true, size }));

test('a number is given with its unit, limit and headroom, and one that is absent shows what is there', async () => {
  const floor = { use: 'core:numbers/at-most', parameters: { limit: 1000 } };
  expect(rowOf(await judgeSize(floor, sizes(600, 300)), 'bundle')).toMatchObject({
    status: 'pass',
    value: 900,
    unit: 'bytes',
    threshold: 1000,
    headroom: 100,
  });
  expect((await judgeSize(floor, sizes(2127, 40))).next[0]).toContain('is 2167 bytes, and must be at most 1000 bytes');
  expect((await judgeSize({ ...floor, use: 'core:numbers/at-least' }, sizes(999))).decision).toBe('HOLD');
  for (const [content, shown] of [
    [sizes(1, '2 kB'), '"2 kB" at "/1/size"'],
    [[{ bytes: 1 }], 'an object with "bytes" at "/0"'],
    [[], 'a list of 0'],
  ])
    expect(await judgeSize(floor, content)).toMatchObject({
      decision: 'HOLD',
      next: expect.arrayContaining([expect.stringContaining(shown)]),
    });
});

test('a number is compared with a pinned baseline', async () => {
  const compare = (size) =>
    judgeSize(
      { use: 'core:numbers/no-regression', parameters: { toleranceBps: 500 } },
      sizes(size),
      { baseline: ['sizes.json'] },
      { 'sizes.json': sizes(1000) },
    );
  expect((await compare(1050)).decision).toBe('PROMOTE');
  expect((await compare(1051)).next[0]).toContain('5.1% (1000 bytes before, 1051 bytes now)');
});

test("with no pinned baseline, a number is compared with the base's own run", async () => {
  const measure =
    "fs.mkdirSync('out', { recursive: true }); fs.writeFileSync('out/size.json', JSON.stringify([{ size: fs.statSync('src/cart.js').size }]));";
  const project = await shop('node', (policy) => {
    policy.gates.floors.push({ use: 'core:numbers/no-regression', name: 'bundle' });
    policy.commands.size = nodeCommand(measure, ['out/size.json']);
    policy.evidence.numbers = { run: ['size'], values: SIZE };
  });
  const agent = await project.connect();
  expect((await agent.call('evaluate_gates')).decision).toBe('PROMOTE');
  project.write({ 'src/cart.js': `${project.read('src/cart.js')}// More.\n` });
  expect(rowOf(await agent.call('evaluate_gates'), 'bundle').status).toBe('fail');
});

test('inspect_evidence lists the numbers of an unknown JSON file', async () => {
  const agent = await Project.create()
    .write({ 'out/bench.json': { runs: { 'a/b': { mean: 1.5 } } } })
    .connect();
  expect((await agent.call('inspect_evidence', { evidence: ['out/bench.json'] })).numbers).toEqual([
    { file: 'out/bench.json', pointer: '/runs/a~1b/mean', value: 1.5 },
  ]);
});

test('a gate on test.scalar says that it judges a mean', async () => {
  const metric = { provider: 'test.scalar/v1', name: 'measurement' };
  const gate = {
    id: 'size',
    kind: 'value-threshold',
    metric,
    threshold: { op: 'lte', value: 1000 },
    scope: { mode: 'all' },
    direction: 'lower-is-stricter',
    onFail: 'HOLD',
  };
  const pack = {
    apiVersion: 'gates.aiwg.io/v1alpha1',
    kind: 'GatePack',
    metadata: { id: 'project:size', version: '1.0.0', description: '' },
    spec: { metrics: { measurement: { provider: metric.provider, kind: 'scalar' } }, gates: [gate] },
  };
  const project = Project.create({ 'gatewright.yaml': { gates: { floors: [{ pack }] } } }).write({
    'out/now': 'slice,value\na,2127\na,40\na,40\n',
  });
  expect((await (await project.connect()).call('evaluate_gates', { evidence: ['out/now'] })).warnings[0]).toMatch(
    /mean of 3 rows.*core:numbers\/at-most/,
  );
});

test('one value can have both a budget and a limit on its growth, and each can be tightened by its name', async () => {
  const floors = [
    { use: 'core:numbers/at-most', name: 'bundle', parameters: { limit: 2000 } },
    { use: 'core:numbers/no-regression', name: 'bundle', parameters: { toleranceBps: 500 } },
  ];
  const project = Project.create({
    'gatewright.yaml': { gates: { floors }, evidence: { numbers: { values: SIZE, baseline: ['sizes.json'] } } },
    'sizes.json': sizes(1000),
  });
  const agent = await project.connect();
  async function failing(size, parameters = {}) {
    project.write({ 'out/size.json': sizes(size) });
    const { gates, report } = await agent.call('evaluate_gates', { parameters });
    expect((await agent.call('verify_report', { report })).ok).toBe(true);
    return gates
      .filter(({ gateId, status }) => status !== 'pass' && gateId.startsWith('bundle'))
      .map(({ gateId }) => gateId);
  }
  expect(await failing(1040)).toEqual([]);
  expect(await failing(1040, { 'bundle.toleranceBps': 100 })).toEqual(['bundle-no-worse']);
  expect(await failing(1040, { 'bundle.limit': 1000 })).toEqual(['bundle-at-most']);
  expect(await failing(2001)).toEqual(['bundle-at-most', 'bundle-no-worse']);
});

test('calls that errored cheaply do not pay for dearer answers', async () => {
  const baseline = rows(400, () => ({ passed: true, costUsd: 0.01, latencyMs: 100 }));
  const candidate = (errors, costUsd) =>
    rows(400, (at) =>
      at < errors ? { error: '429', costUsd: 0, latencyMs: 1 } : { passed: true, costUsd, latencyMs: 100 },
    );
  expect(rowOf(await judge('cost-change', candidate(100, 0.014), baseline), 'cost')).toMatchObject({
    status: 'fail',
    value: 4000,
    unit: 'bps',
    now: 0.014,
    measuredIn: 'USD',
  });
  expect((await judge('cost-change', candidate(10, 0.01), baseline)).decision).toBe('PROMOTE');
  expect((await judge('latency-change', candidate(380, 0.01), baseline)).decision).toBe('HOLD');
});

test('a baseline item with one errored repeat is compared on its others', async () => {
  const baseline = rows(400, () => [{ score: 0.8 }, { score: 0.8 }, { error: 'down' }]);
  const result = await judge(
    'mean-score',
    rows(400, () => ({ score: 0.9 })),
    baseline,
  );
  expect([result.decision, rowOf(result, 'score').estimateBps]).toEqual(['PROMOTE', 1000]);
});

test('the command line takes a column that is true or false, and lists the numbers of a file that the policy names', async () => {
  const project = Project.create({ 'gatewright.yaml': { evidence: { numbers: { values: SIZE } } } }).write({
    'out/now': rows(400, () => ({ score: 0.1 })),
    'out/before': rows(400, () => ({ score: 0.3 })),
    'out/size.json': [{ bytes: 7 }],
  });
  const files = '--evidence out/now --baseline out/before'.split(' ');
  const { json } = await project.cli(['evaluate', '--pack', 'mean-score', ...files, '--column', 'lowerIsBetter=true']);
  expect(rowOf(json, 'score').estimateBps).toBe(2000);
  expect((await project.cli(['inspect', 'out/size.json'])).json.numbers).toMatchObject([
    { pointer: '/0/bytes', value: 7 },
  ]);
});

test('a value just past its limit is not shown as equal to it', async () => {
  const floor = { use: 'core:numbers/no-regression', parameters: { toleranceBps: 200 } };
  const { next } = await judgeSize(floor, sizes(30_601), { baseline: ['sizes.json'] }, { 'sizes.json': sizes(30_000) });
  expect(next[0]).toContain('is 2.003333%');
});
