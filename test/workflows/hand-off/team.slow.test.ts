import { describe, expect, test, vi } from 'vitest';
import { Project } from '../../support/project.js';
import { withStarter } from '../../support/starter.js';

const WORK = {
  refund: ['export const refund = (paid) => -paid;', 'refund(5), -5'],
  fee: ['export const fee = (paid) => paid / 10;', 'fee(50), 5'],
  receipt: ["export const receipt = (paid) => 'Paid ' + paid;", "receipt(5), 'Paid 5'"],
};
const testOf = (name, module, assertion) =>
  `import assert from 'node:assert';\nimport { test } from 'node:test';\nimport * as shop from '../src/${module}.js';\ntest('${name}', () => assert.equal(shop.${assertion}));\n`;
const filesFor = (id) => ({
  [`src/${id}.js`]: `${WORK[id][0]}\n`,
  [`test/${id}.test.js`]: testOf(`${id} is right`, id, WORK[id][1]),
});
const PLAN = {
  featureId: 'refunds',
  requirements: [
    { requirementId: 'R1', acceptanceCriteria: 'A refund returns what was paid, less a tenth.' },
    { requirementId: 'R2', acceptanceCriteria: 'A receipt names the amount.' },
  ],
  tasks: [
    { taskId: 'refund', requirementIds: ['R1'], tests: ['refund *'] },
    { taskId: 'fee', requirementIds: ['R1'], dependsOn: ['refund'], tests: 'fee *' },
    { taskId: 'receipt', requirementIds: ['R2'], dependsOn: ['fee'], tests: ['receipt *'] },
  ],
};

/** An origin with a branch for the feature. Each member has a clone of their own, and the one store. */
async function team(edit = undefined) {
  const origin = await withStarter(
    Project.create({
      'package.json': { name: 'shop', type: 'module', scripts: { test: 'node --test' } },
      'test/app.test.js': testOf('the answer is known', 'app', 'answer, 42'),
    }),
    edit,
  );
  origin.git('branch', 'feature');
  async function member() {
    const project = Object.assign(origin.clone(), { state: origin.state });
    project.git('checkout', '-q', 'feature');
    const agent = await project.serve();
    const calls = vi.spyOn(agent.client, 'callTool');
    return { project, agent, calls: calls.mock.calls };
  }
  /** Takes the next task, writes `files` for it, and says that it is done. */
  async function work(files, intent = 'feature') {
    const { project, agent, calls } = await member();
    const taken = await agent.call('verify_execution_package', { featureId: 'refunds', agent: 'one at a time' });
    const { taskId } = taken.nextTasks[0];
    project.write(files(taskId)).commit();
    const { report, decision, next } = await agent.call('evaluate_gates', { intent });
    expect(decision, next.join()).toBe('PROMOTE');
    const handed = await agent.raw('build_execution_package', {
      from: taken.package,
      plan: { completed: [{ taskId, report }] },
    });
    if (!handed.isError) project.git('push', '-q');
    return { calls, text: handed.content[0].text, ...handed.structuredContent };
  }
  return { origin, member, work };
}

describe('a team on one feature', () => {
  test('three agents finish three tasks in three calls each, a fourth is caught, and the lead releases', async () => {
    const { member, work } = await team();
    const lead = await member();
    await lead.agent.call('build_execution_package', { plan: PLAN });
    for (const completedCount of [1, 2]) {
      const { calls, ...handed } = await work(filesFor);
      expect([calls.length, handed]).toMatchObject([3, { completedCount, warnings: [] }]);
    }
    const idle = await work(() => ({ 'NOTES.md': 'Done.\n' }));
    expect(idle.text).toMatch(/^package-completion-invalid: Task "receipt".*no test matching "receipt \*" ran/);
    expect(await work(filesFor)).toMatchObject({ completedCount: 3, pendingCount: 0 });

    lead.project.git('pull', '-q');
    const finished = await lead.agent.call('verify_execution_package', { featureId: 'refunds' });
    const released = await lead.agent.call('summarize_release', { package: finished.package, title: '1.4.0' });
    expect([released.decision, lead.calls.length]).toEqual(['PROMOTE', 3]);
    for (const part of [
      '**shop: 1.4.0**',
      lead.project.git('rev-parse', 'HEAD'),
      '| 0 of 4 tests failed |',
      '| R1 | fee | done | 1 test matching "fee \\*" passed, of which 1 did not pass at the base: "',
    ])
      expect(released.markdown).toContain(part);
    expect(released.markdown).toMatch(/- Date: \d{4}-.*\n- Signed by: the key gw-/);
    expect(released.markdown).not.toMatch(/\| +\|/);
  });

  test('whatever the floors, a test that the base passes proves nothing, and finished work that loses its test reopens', async () => {
    const { origin, member, work } = await team((policy) => {
      policy.gates.floors = [{ use: 'core:tests/passing' }];
      delete policy.evidence.tests.testFiles;
    });
    const lead = await member();
    const old = {
      featureId: 'old',
      requirements: PLAN.requirements.slice(1),
      tasks: [{ taskId: 'old', requirementIds: ['R2'], tests: ['the answer *'] }],
    };
    const { report } = await lead.agent.call('evaluate_gates');
    expect(
      await lead.agent.refusal('build_execution_package', { plan: { ...old, completed: [{ taskId: 'old', report }] } }),
    ).toContain('passed at the base too');

    const first = await lead.agent.call('build_execution_package', { plan: PLAN });
    const swapped = await lead.agent.call('build_execution_package', { plan: { ...PLAN, featureId: 'copy' } });
    expect(
      (
        await lead.agent.call('build_execution_package', {
          from: swapped.package,
          plan: { tasks: [{ taskId: 'fee', tests: ['*'] }] },
        })
      ).needsHuman,
    ).toBe(true);
    expect(first.needsHuman).toBe(false);

    await work(filesFor);
    // Once the first task has reached the base, its test passes there, and it stays done.
    origin.git('merge', '-q', 'feature');
    expect(await work(filesFor)).toMatchObject({ completedCount: 2 });
    expect(await work((id) => ({ ...filesFor(id), 'test/fee.test.js': null }))).toMatchObject({
      completedCount: 1,
      warnings: expect.arrayContaining([expect.stringContaining('Task "fee" is open again')]),
    });
  });
});

test('two agents work at once, and a third joins their work with one call', async () => {
  const { member } = await team();
  const tasks = PLAN.tasks.map((task) => ({ ...task, dependsOn: task.taskId === 'receipt' ? ['refund', 'fee'] : [] }));
  const [lead, one, two] = await Promise.all([member(), member(), member()]);
  await lead.agent.call('build_execution_package', { plan: { ...PLAN, tasks } });
  const take = ({ agent }, more) => agent.call('verify_execution_package', { featureId: 'refunds', ...more });
  expect((await take(lead, { look: true })).claimedUntil).toBeUndefined();
  const taken = await Promise.all([take(one), take(two)]);
  const taskIds = taken.map(({ nextTasks }) => nextTasks[0].taskId);
  expect(taskIds.toSorted()).toEqual(['fee', 'refund']);
  expect((await take(two)).firstPendingTaskId).toBe(taskIds[1]);
  expect(await take(lead)).toMatchObject({ nextTasks: [], takenByOthers: ['fee', 'refund'] });

  async function finish({ project, agent }, from, taskId) {
    project.write(filesFor(taskId)).commit();
    const { report } = await agent.call('evaluate_gates', { intent: 'feature' });
    return agent.call('build_execution_package', { from, plan: { completed: [{ taskId, report }] } });
  }
  const first = await finish(one, taken[0].package, taskIds[0]);
  // The second has not pulled, and still gets the package of its own source.
  expect(await take(two)).toMatchObject({ ok: true, package: taken[1].package, firstPendingTaskId: taskIds[1] });
  await finish(two, taken[1].package, taskIds[1]);

  lead.project.git('pull', '-q', one.project.root, 'feature');
  const halfway = await take(lead);
  expect(halfway).toMatchObject({ ok: true, package: first.package, nextTasks: [] });
  expect(halfway.next[0]).toContain(`merge ${two.project.git('rev-parse', 'HEAD')}`);
  lead.project.git('pull', '-q', '--no-rebase', '--no-edit', two.project.root, 'feature');
  await lead.agent.call('evaluate_gates', { intent: 'feature' });
  const advised = JSON.parse(/\{.*\}/.exec((await take(lead)).next[0])[0]);
  expect(await lead.agent.call('build_execution_package', advised)).toMatchObject({
    completedCount: 2,
    needsHuman: false,
  });
  const last = await take(lead);
  expect(await finish(lead, last.package, last.nextTasks[0].taskId)).toMatchObject({ pendingCount: 0 });
  const release = await lead.agent.call('summarize_release');
  expect(release).toMatchObject({ decision: 'PROMOTE', markdown: expect.stringContaining('receipt is right') });
});

test.each([
  ['in a file of its own', "import { test } from 'node:test';\n", 'passed at the base too'],
  [
    'beside an import of the new code',
    "import { test } from 'node:test';\nimport '../src/refund.js';\n",
    'passes whatever the new code does',
  ],
])('an empty test completes no task: %s', async (_, head, words) => {
  const { member, work } = await team();
  await (await member()).agent.call('build_execution_package', { plan: PLAN });
  const { text } = await work(() => ({
    'src/refund.js': `${WORK.refund[0]}\n`,
    'test/other.test.js': testOf('it is negated', 'refund', WORK.refund[1]),
    'test/refund.test.js': `${head}test('refund is right', () => {});\n`,
  }));
  expect(text).toMatch(new RegExp(`^package-completion-invalid.*${words}`));
});

test('a claim ends when its time is up, or when its agent hands on', async () => {
  const project = Project.create();
  const agent = await project.connect();
  const { package: from } = await agent.call('build_execution_package', { plan: PLAN });
  const gets = async (name) =>
    (await agent.call('verify_execution_package', { package: from, agent: name })).nextTasks.length > 0;
  expect([await gets('a'), await gets('b')]).toEqual([true, false]);
  await agent.call('build_execution_package', { from, agent: 'a' });
  expect([await gets('b'), await gets('a')]).toEqual([true, false]);
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 61 * 60_000 });
  expect(await gets('a').finally(() => vi.useRealTimers())).toBe(true);
});
