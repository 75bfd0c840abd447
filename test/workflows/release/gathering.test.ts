import { expect, test } from 'vitest';
import { judgeGreen, nodeCommand, PASSING, Project } from '../../support/project.js';

const PLAN = {
  featureId: 'refunds',
  requirements: [{ requirementId: 'R1', acceptanceCriteria: 'A refund returns what was paid.' }],
  tasks: [{ taskId: 'refund', requirementIds: ['R1'] }],
};
const waive = Object.fromEntries(['G1', 'G2', 'G3', 'G4', 'G5', 'G6'].map((gate) => [gate, 'Not here.']));
const planRunning = (run) => ({ cases: [{ id: 'C1', run, suites: ['contract'] }], waive });
const exits = (code) => ({ argv: nodeCommand(`process.exit(${code})`).argv });

async function releasing(more = {}) {
  const commands = { good: exits(0), bad: exits(1) };
  const qualification = { good: planRunning('good'), bad: planRunning('bad') };
  const project = Project.create({ 'gatewright.yaml': { ...PASSING, commands, qualification, ...more } });
  const agent = await project.connect();
  const { report } = await judgeGreen(project, agent);
  const blockers = async (args) => (await agent.call('summarize_release', args)).blockers.map(({ code }) => code);
  return { project, agent, report, blockers };
}

test('a package of this source counts, though nobody names it', async () => {
  const { agent, report, blockers } = await releasing();
  const built = await agent.call('build_execution_package', { plan: PLAN });
  expect(await blockers()).toEqual(['tasks-pending']);
  expect(await blockers({ reports: [report] })).toEqual(['tasks-pending']);
  await agent.call('build_execution_package', {
    from: built.package,
    plan: { completed: [{ taskId: 'refund', report }] },
  });
  expect(await agent.call('summarize_release')).toMatchObject({
    decision: 'PROMOTE',
    markdown: expect.stringContaining('R1: A refund'),
  });
});

test('so does a failed qualification, even beside another that the caller names', async () => {
  const { agent, blockers } = await releasing();
  const { qualification } = await agent.call('run_qualification', { plan: 'good' });
  expect(await blockers()).toEqual([]);
  await agent.call('run_qualification', { plan: 'bad' });
  expect(await blockers()).toEqual(['qualification-not-promoted']);
  expect(await blockers({ qualification })).toContain('qualification-not-promoted');
});

test('the policy can require a package, an audit and a named qualification', async () => {
  const requires = ['package', 'audit', { qualification: 'good' }];
  const { agent, report, blockers } = await releasing({ release: { requires }, protect: ['src'] });
  expect(await blockers()).toEqual(['part-missing', 'part-missing', 'part-missing']);
  await agent.call('build_execution_package', { plan: { ...PLAN, completed: [{ taskId: 'refund', report }] } });
  await agent.call('run_qualification', { plan: 'good' });
  expect((await agent.call('summarize_release')).blockers).toMatchObject([
    { message: expect.stringContaining('an audit') },
  ]);
  await agent.call('audit_change', {
    base: (await agent.call('begin_change')).base,
    claim: { files_changed: [] },
    run: ['good'],
  });
  const { decision, release, blockers: left } = await agent.call('summarize_release');
  expect(left).toEqual([]);
  expect([decision, (await agent.call('verify_report', { report: release })).ok]).toEqual(['PROMOTE', true]);
});

test.each([
  ['the name of another command', { gateId: 'good', command: 'npm run e2e' }, ['gate-unproven']],
  ['the name of a gate', { gateId: 'tests-passing', command: 'npm run e2e' }, ['gate-unproven']],
  ['a command of the policy', { gateId: 'e2e', command: 'good' }, []],
  ['a pack', { gateId: 'e2e', command: 'core:tests/passing' }, []],
])("a package's gate that has %s", async (_, gate, expected) => {
  const { project, agent, blockers } = await releasing();
  const { report } = await judgeGreen(project, agent, { run: ['good'] });
  const plan = { ...PLAN, gates: [{ ...gate, evidenceRequired: true }], completed: [{ taskId: 'refund', report }] };
  const { warnings } = await agent.call('build_execution_package', { plan });
  expect(warnings.join().includes('The policy does not run "npm run e2e"')).toBe(expected.length > 0);
  expect(await blockers()).toEqual(expected);
});

test('dropping, rewording or demoting a requirement needs a person, and adding to one does not', async () => {
  const [first] = PLAN.requirements;
  const second = { requirementId: 'R2', acceptanceCriteria: 'A receipt names the amount.' };
  const whole = { ...PLAN, requirements: [first, second], tasks: [{ taskId: 'all', requirementIds: ['R1', 'R2'] }] };
  const withSecond = (more) => (from) => ({ from, plan: { requirements: [{ ...second, ...more }] } });
  for (const [argsFor, words] of [
    [() => ({ plan: PLAN }), 'in the requirement "R2" is dropped'],
    [withSecond({ acceptanceCriteria: 'A receipt is printed.' }), '"A receipt names the amount." in the requirement'],
    [withSecond({ priority: 'could' }), 'the priority "must"'],
    [withSecond({ acceptanceCriteria: [second.acceptanceCriteria, 'It names the day.'] }), undefined],
  ]) {
    const agent = await Project.create().connect();
    const built = await agent.call('build_execution_package', { plan: whole });
    const { needsHuman, next } = await agent.call('build_execution_package', argsFor(built.package));
    expect([needsHuman, next[0]]).toEqual([words !== undefined, words && expect.stringContaining(words)]);
  }
});
