import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { packOf, pinOf } from '../../support/packs.js';
import { evalRows, judgeGreen, junit, PASSING, Project } from '../../support/project.js';

const CONFIG = '.aiwg/aiwg.config';

describe("the gates section of AIWG's settings", () => {
  const withConfig = async (gates, policy = PASSING) => {
    const project = Project.create({ 'gatewright.yaml': policy, [CONFIG]: { version: '1', gates } });
    return [project, await project.connect()];
  };

  test('sets a ceiling, which an edit in the workspace does not lift', async () => {
    const [project, agent] = await withConfig({ ceilings: { '*': 'HOLD' } });
    expect(await judgeGreen(project, agent)).toMatchObject({ decision: 'HOLD', findings: [] });
    project.write({ [CONFIG]: { version: '1' } });
    expect(await judgeGreen(project, agent)).toMatchObject({ decision: 'HOLD', findings: ['policy-changed'] });
  });

  test("adds its floors to the policy's, and the rest of the file may change", async () => {
    const skips = {
      ...packOf('project:x').spec.gates[0],
      id: 'no-skips',
      metric: { provider: 'tests/v1', name: 'tests-skipped' },
    };
    const passing = parse(readFileSync('gate-packs/tests/passing.gatepack.yaml', 'utf8'));
    const gates = { floors: [{ pack: packOf('project:no-skips', [skips]) }, { packRef: pinOf(passing) }] };
    const [project, agent] = await withConfig(gates);
    project.write({ [CONFIG]: { version: '2', gates } });
    const green = await judgeGreen(project, agent);
    expect(green.decision).toBe('PROMOTE');
    expect((await agent.call('verify_report', { report: green.report })).ok).toBe(true);
    project.write({ 'out/junit.xml': junit({ a: 'passed', b: 'skipped' }) });
    expect((await agent.call('evaluate_gates', { evidence: ['out/junit.xml'] })).gates[0]).toMatchObject({
      gateId: 'no-skips',
      status: 'fail',
    });
  });

  test('that is invalid stops every verdict', async () => {
    const [, agent] = await withConfig({ ceilings: { study: 'HOLD' } });
    expect(await agent.refusal('evaluate_gates')).toMatch(/^policy-invalid: .aiwg\/aiwg.config: .*no "\*"/);
  });
});

test('a replay over a corpus says which verdicts a parameter would have changed', async () => {
  const project = Project.create();
  const agent = await project.connect();
  const reports = [];
  for (const passed of [1000, 950, 930, 500]) {
    project.write({ 'out/rows.jsonl': evalRows(passed, 1000) });
    reports.push(
      (await agent.call('evaluate_gates', { packs: ['core:evals/pass-rate'], evidence: ['out/rows.jsonl'] })).report,
    );
  }
  await judgeGreen(project, agent, { packs: ['core:tests/passing'] });
  const variants = [{ id: 'stricter', parameters: { minPassRateBps: 9600 } }];
  const all = await agent.call('run_sensitivity_replay', { corpus: ['all'], variants });
  expect(all).toMatchObject({
    reports: 5,
    summary: [{ applied: 4, changed: 2, moves: { 'PROMOTE to HOLD': 1, 'PROMOTE to ROLLBACK': 1 } }],
    rows: [{ report: reports[2], was: 'PROMOTE' }, { report: reports[1] }],
  });
  const some = await agent.call('run_sensitivity_replay', { corpus: reports.slice(0, 2), variants });
  expect(some.rows).toMatchObject([{ report: reports[1], decision: 'HOLD' }]);
  const unknown = [{ id: 'x', parameters: { absent: 1 } }];
  expect(await agent.refusal('run_sensitivity_replay', { corpus: ['all'], variants: unknown })).toMatch(
    /^parameter-unknown/,
  );
});

describe('a group of slices', () => {
  const pack = packOf('project:money', [
    {
      id: 'money',
      kind: 'count-min',
      metric: { provider: 'evals/v1', name: 'pass-rate' },
      threshold: { op: 'gte', value: 15 },
      scope: { mode: 'pooled', slices: ['money'] },
      direction: 'higher-is-stricter',
      onFail: 'HOLD',
    },
  ]);
  const rows = (passed) =>
    evalRows(passed, 30, (at) => ({ slice: ['help', 'billing', 'refunds'][Math.floor(at / 10)] }));

  test('is gated as one pool, and a binding cannot put other slices in it', async () => {
    const sliceGroups = { money: ['billing', 'refunds'] };
    const project = Project.create({ 'gatewright.yaml': { gates: { floors: [{ pack, sliceGroups }] } } });
    const agent = await project.connect();
    const evidence = ['out/rows.jsonl'];
    project.write({ 'out/rows.jsonl': rows(25) });
    expect((await agent.call('evaluate_gates', { evidence })).gates[0]).toMatchObject({
      status: 'pass',
      n: 20,
      events: 15,
    });
    project.write({ 'out/rows.jsonl': rows(24) });
    const held = await agent.call('evaluate_gates', { evidence });
    expect(held.decision).toBe('HOLD');
    expect((await agent.call('verify_report', { report: held.report })).genuine).toBe(true);

    const { contents } = await agent.client.readResource({ uri: `gatewright://bindings/${held.binding}` });
    const binding = JSON.parse(contents[0].text);
    binding.spec.sliceGroups.money = ['help', 'billing'];
    expect(await agent.refusal('evaluate_gates', { evidence, binding })).toMatch(/^floor-loosened.*scope/);
  });
});

test('--rule with no id lists every rule with its gates, and those with none first', async () => {
  const project = Project.create({
    'gatewright.yaml': PASSING,
    '.gitignore': '.claude/\n',
    '.claude/rules/tested.md': '---\nenforcedBy: core:tests/passing\n---\nTest it.\n',
    '.cursor/rules/tone.mdc': '---\nglobs: *.ts\n---\nBe kind.\n',
    '.aiwg/rules/typo.md': '---\nenforcedBy: [absent]\n---\n',
    'alerts/rules/disk.yaml': 'groups: []\n',
    'node_modules/x/rules/theirs.md': 'Theirs.\n',
  });
  const agent = await project.connect();
  const listed = await agent.call('discover_gate_packs', { rule: 'all' });
  expect(listed).toMatchObject({ total: 3, unenforced: 2 });
  expect(listed.rules).toEqual([
    { rule: '.aiwg/rules/typo.md', gates: [], unresolved: ['absent'] },
    { rule: '.cursor/rules/tone.mdc', gates: [] },
    { rule: '.claude/rules/tested.md', gates: ['core:tests/passing#tests-passing'], floor: true },
  ]);
  expect((await project.cli(['packs', '--rule'])).json.rules).toEqual(listed.rules);
  expect((await agent.call('discover_gate_packs', { rule: 'tested' })).packs).toMatchObject([
    { id: 'core:tests/passing' },
  ]);
});
