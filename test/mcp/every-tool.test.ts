import { expect, test } from 'vitest';
import { TOOLS } from '../../tools/index.js';
import { evalRows, Project } from '../support/project.js';
import { replace, shop } from '../support/starter.js';

const PLAN = {
  featureId: 'refunds',
  requirements: [{ requirementId: 'R-1', acceptanceCriteria: 'A refund is paid once.' }],
  tasks: [{ taskId: 'pay', requirementIds: ['R-1'], verificationCommands: ['npm test'], doneCriteria: ['It pays.'] }],
};

test('each tool answers a real client', async () => {
  const policy = { commands: { check: { argv: [process.execPath, '-e', ''] } } };
  const project = Project.create({ 'gatewright.yaml': policy }).write({ 'out/evals.jsonl': evalRows(40, 40) });
  const agents = [await project.connect(), await Project.create({}, 'fixtures/qualified-service').connect()];
  const called = [];
  async function expectCall(name, args, expected, agent = agents[0]) {
    const result = await agent.call(name, args);
    expect(result, name).toMatchObject(expected);
    called.push(name);
    return result;
  }
  const packs = ['core:evals/pass-rate'];
  const evidence = ['out/evals.jsonl'];
  const digest = expect.stringMatching(/^sha256:/);

  await expectCall(
    'discover_gate_packs',
    {},
    { packs: expect.arrayContaining([expect.objectContaining({ id: packs[0] })]) },
  );
  await expectCall('validate_document', { document: 'gatewright.yaml' }, { valid: true });
  await expectCall('plan_sample_size', { thresholdBps: 9000, expectedBps: 9700 }, { n: 100 });
  const { binding } = await expectCall('resolve_binding', { packs }, { binding: digest });
  await expectCall('inspect_evidence', { evidence }, { files: [{ path: evidence[0] }] });
  const { report } = await expectCall('evaluate_gates', { binding, evidence }, { decision: 'PROMOTE' });
  await expectCall('read_report', { report }, { decision: 'PROMOTE' });
  await expectCall('verify_report', { report }, { ok: true });
  const variants = [{ id: 'stricter', parameters: { minPassRateBps: 9900 } }];
  await expectCall('run_sensitivity_replay', { report, variants }, { rows: [{ decision: 'HOLD' }] });
  await expectCall('summarize_release', { reports: [report] }, { decision: 'PROMOTE' });
  const built = await expectCall('build_execution_package', { plan: PLAN }, { package: digest });
  await expectCall('verify_execution_package', { package: built.package }, { ok: true });
  const { base } = await expectCall('begin_change', {}, { base: digest });
  project.write({ 'src/app.js': '' });
  const claim = { files_changed: [{ path: 'src/app.js', change: 'modified' }] };
  await expectCall('audit_change', { base, claim, run: ['check'] }, { accepted: true });
  await expectCall('run_qualification', { plan: 'release' }, { decision: 'HOLD', needsHuman: true }, agents[1]);

  expect(called.sort()).toEqual(TOOLS.map(({ name }) => name).sort());
});

test('real trials catch a bent test, in the built command', async () => {
  const project = replace(await shop(), 'src/cart.js', 'Math.round', 'Math.floor');
  replace(project, 'test/discount.test.js', '846', '845');
  expect(await project.spawn(['evaluate', '--intent', 'fix'])).toMatchObject({
    code: 3,
    json: { findings: ['expectation-changed'], probes: { tried: 1, noticed: 1 } },
  });
});
