import { describe, expect, test } from 'vitest';
import { evalRows, junit, Project } from '../../support/project.js';

const lcov = (path, ...hits) => `SF:${path}\n${hits.map((hit, at) => `DA:${at + 1},${hit}\n`).join('')}end_of_record\n`;
const jsonl = (rows) => rows.map((row) => JSON.stringify(row)).join('\n');
const times = (n, make) => Array.from({ length: n }, (_, at) => make(at));
const sarif = (results, more = {}) => ({ version: '2.1.0', runs: [{ results, ...more }] });
const suppressed = { level: 'error', suppressions: [{ kind: 'inSource' }] };
const costing = (latency, costUsd) => evalRows(20, 20, (at) => ({ latencyMs: latency(at), costUsd }));
const erroring = evalRows(100, 200, (at) => (at < 100 ? {} : { error: 'rate limit' }));

async function judge(project, pack, evidence, baseline = undefined) {
  const agent = await project.connect();
  project.write({ 'out/new': evidence, ...(baseline && { 'out/old': baseline }) });
  return agent.call('evaluate_gates', { packs: [pack], evidence: ['out/new'], baseline: baseline && ['out/old'] });
}

test.each([
  ['coverage/lines', 'at the minimum', 'PROMOTE', lcov('a.js', 1, 1, 1, 1, 0)],
  ['coverage/lines', 'below it', 'HOLD', lcov('a.js', 1, 1, 1, 0)],
  ['coverage/lines', 'with no lines', 'HOLD', lcov('a.js')],
  ['findings/clean', 'with no results', 'PROMOTE', sarif([])],
  ['findings/clean', 'with an error', 'ROLLBACK', sarif([{ level: 'error' }])],
  ['findings/clean', 'with a new suppression', 'HOLD', sarif([suppressed]), sarif([])],
  ['findings/clean', 'with an old suppression', 'PROMOTE', sarif([suppressed]), sarif([suppressed])],
  ['findings/clean', 'when the tool failed', 'HOLD', sarif([], { invocations: [{ executionSuccessful: false }] })],
  ['findings/clean', 'with no runs', 'HOLD', { version: '2.1.0', runs: [] }],
  ['evals/budget', 'with 1 slow item in 20', 'PROMOTE', costing((at) => (at < 1 ? 99_000 : 10_000), 0.1)],
  ['evals/budget', 'with 2 slow items in 20', 'HOLD', costing((at) => (at < 2 ? 99_000 : 1), 0.1)],
  ['evals/budget', 'over cost', 'HOLD', costing(() => 1, 0.11)],
  ['evals/budget', 'with a latency left out', 'HOLD', costing((at) => (at ? 1 : undefined), 0.1)],
  ['evals/pass-rate', 'with errors', 'HOLD', erroring],
  ['evals/no-regression', 'with errors', 'HOLD', erroring, evalRows(200, 200)],
  ['evals/no-new-failures', 'with errors', 'HOLD', erroring, evalRows(200, 200)],
  ['evals/pass-rate', 'without ids', 'PROMOTE', '{"passed":true}\n'.repeat(40)],
  ['evals/no-new-failures', 'without ids', 'HOLD', '{"passed":true}\n'.repeat(4), '{"passed":true}\n'.repeat(4)],
])('core:%s %s gives %s', async (pack, _when, decision, evidence, baseline = undefined) => {
  expect((await judge(Project.create(), `core:${pack}`, evidence, baseline)).decision).toBe(decision);
});

test('mixed kinds go in one call', async () => {
  const project = Project.create().write({
    'out/a': junit({ a: 'passed' }),
    'out/b': lcov('a.js', 1),
    'out/c': sarif([]),
  });
  const packs = ['core:tests/passing', 'core:coverage/lines', 'core:findings/clean'];
  expect((await (await project.connect()).call('evaluate_gates', { packs, evidence: ['out/*'] })).decision).toBe(
    'PROMOTE',
  );
});

test('slices that differ only in letter case are pointed out', async () => {
  const project = Project.create().write({ 'out/a.csv': 'id,slice,passed\na,billing,1\nb,Billing,1\nc,other,1' });
  const { warnings } = await (await project.connect()).call('inspect_evidence', { evidence: ['out/a.csv'] });
  expect(warnings).toEqual([expect.stringContaining('"Billing", "billing" differ only')]);
});

describe('changed-line coverage', () => {
  const edit = { 'src/app.js': 'export const answer = 42;\nrun();\n' };
  test.each([
    ['a covered line', edit, lcov('/ci/build/src/app.js', 0, 1), 'PROMOTE'],
    ['a Windows path', edit, lcov('D:\\a\\src\\app.js', 0, 1), 'PROMOTE'],
    ['an uncovered line', edit, lcov('src/app.js', 1, 0), 'HOLD'],
    ["a dependency's file of the same name", edit, lcov('/ci/node_modules/x/src/app.js', 1, 1), 'HOLD'],
    ['an omitted file', { 'src/new.js': '/* why */ run();\n' }, lcov('src/app.js', 1), 'HOLD'],
    ['no executable line', { 'README.md': 'text', 'src/new.js': '// note\n' }, lcov('src/app.js', 0), 'PROMOTE'],
    ['a moved file', { 'src/app.js': null, 'lib/b.js': 'export const answer = 42;\n' }, lcov('lib/b.js', 0), 'PROMOTE'],
  ])('%s', async (_name, files, report, decision) => {
    const project = Project.create().clone().write(files);
    project.commit();
    expect((await judge(project, 'core:coverage/changed-lines', report)).decision).toBe(decision);
  });

  test('the packages of a monorepo do not cover each other', async () => {
    const project = Project.create({ 'a/src/app.js': 'run();', 'b/src/app.js': 'run();' });
    project.write({ 'a/out/lcov.info': lcov('src/app.js', 1), 'b/out/lcov.info': lcov('src/app.js', 0) });
    const result = await (await project.connect()).call('evaluate_gates', {
      packs: ['core:coverage/lines'],
      evidence: ['a/out/lcov.info', 'b/out/lcov.info'],
    });
    expect(result).toMatchObject({
      decision: 'HOLD',
      gates: expect.arrayContaining([expect.objectContaining({ n: 2 })]),
    });
  });
});

describe('record files', () => {
  const slices = ['citation-injection', 'criterion-injection', 'missing-artifact', 'failed-test'];
  const attested = ['evaluated-at', 'split', 'slices-registered', 'class-support'].map((name) => `d29-heldout-${name}`);
  const study = (wrong, ids) =>
    jsonl([
      ...['false-ready', 'false-support', 'coverage', 'accuracy'].flatMap((metric, kind) =>
        times(1500, (item) => ({ item, slice: slices[item % 4], metric, event: kind > 1 || item < wrong })),
      ),
      ...ids.map((id) => ({ id, passed: true })),
    ]);
  test.each([
    ['a clean study', 0, [...attested, 'staged-calibration-artifact'], 'PROMOTE'],
    ['a missing attestation', 0, attested, 'HOLD'],
    ['one wrong "ready" in a blocking slice', 1, [...attested, 'staged-calibration-artifact'], 'ROLLBACK'],
  ])('screening: %s', async (_name, wrong, ids, decision) => {
    const result = await judge(Project.create(), 'aiwg:decision-engine/absolute-screening', study(wrong, ids));
    expect(result.decision).toBe(decision);
  });

  test.each([
    [
      'test.proportion/v1',
      'coverage',
      'proportion',
      'slice,metric,event\na,coverage,TRUE\na,coverage,false',
      { n: 2, events: 1 },
    ],
    [
      'test.paired/v1',
      'contrast',
      'paired',
      jsonl([{ slice: 'a', candidate: true, baseline: false }]),
      { n: 1, paired: { candidateOnly: 1 } },
    ],
    ['test.scalar/v1', 'measurement', 'scalar', 'slice;value\na;1,5\nb;2,5', { n: 2, value: 2 }],
    [
      'test.evidence/v1',
      'attestations',
      'evidence',
      [{ id: 'review', passed: true }],
      { available: [{ id: 'review' }] },
    ],
  ])('%s computes %s', async (provider, name, kind, records, pooled) => {
    const rule =
      kind === 'evidence' ? { kind, evidence: { required: ['review'] } } : { kind: 'minimum-n', minimumN: 1 };
    const gate = {
      id: 'g',
      description: 'Enough.',
      metric: { provider, name },
      scope: { mode: 'all' },
      direction: 'higher-is-stricter',
      onFail: 'HOLD',
      ...rule,
    };
    const project = Project.create({
      'gate-packs/own.gatepack.json': {
        apiVersion: 'gates.aiwg.io/v1alpha1',
        kind: 'GatePack',
        metadata: { id: 'project:own', version: '1.0.0', description: 'Own.' },
        spec: { metrics: { [name]: { provider, kind } }, gates: [gate] },
      },
    });
    const { decision, uri } = await judge(project, 'project:own', records);
    expect(decision).toBe('PROMOTE');
    const record = JSON.parse((await (await project.connect()).client.readResource({ uri })).contents[0].text);
    expect(record.metrics.providers[provider].metrics[name].pooled).toMatchObject(pooled);
  });
});
