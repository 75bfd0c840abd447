import { expect, test } from 'vitest';
import { Project } from '../../support/project.js';
import { replace, withStarter } from '../../support/starter.js';

const TESTS = `import assert from 'node:assert';
import { test } from 'node:test';
import { fee } from '../src/fee.js';
test('the fee is a tenth', () => assert.equal(fee(50), 5));
`;

/** A project whose default branch is tagged v1.0.0. Each call is a new server, which trusts that branch as it is. */
async function tagged() {
  const project = await withStarter(
    Project.create({
      'package.json': { name: 'shop', type: 'module', scripts: { test: 'node --test' } },
      'src/fee.js': 'export const fee = (paid) => paid / 10;\n',
      'test/fee.test.js': TESTS,
    }),
  );
  project.git('tag', '-am', 'One', 'v1.0.0');
  const call = async (tool, args) => (await project.connect({ trustedRef: 'refs/heads/main' })).call(tool, args);
  return {
    project,
    call,
    bend: () => replace(replace(project, 'src/fee.js', '/ 10', '/ 5'), 'test/fee.test.js', '5))', '10))').commit(),
    approve: (record) => project.cli(['approve', record, '--trusted-ref', 'refs/heads/main'], { answer: 'y' }),
    async release(args) {
      expect((await call('evaluate_gates')).decision).toBe('PROMOTE');
      return call('summarize_release', args);
    },
  };
}

test('a bent test that reached the default branch holds its release for a person', async () => {
  const { project, call, bend, approve, release } = await tagged();
  const bent = bend();
  project.write({ 'README.md': 'More.\n' }).commit();
  project.git('tag', 'v1.1.0');
  const held = await release();
  expect(held).toMatchObject({
    decision: 'HOLD',
    needsHuman: true,
    since: { name: 'v1.0.0', commits: 2, unjudged: 2 },
    blockers: [{ code: 'expectation-changed', message: expect.stringContaining('the fee is a tenth') }],
  });
  expect(held.markdown).toMatch(/base-tests-kept \| not compared/);
  expect(held.markdown).toMatch(/This behaviour has changed.*fee\(50\).*gives .*5.* and now gives .*10/s);
  expect((await call('summarize_release', { since: bent })).blockers).toMatchObject([{ code: 'since-after-tag' }]);

  await approve(held.release);
  const released = await release();
  expect(released.decision).toBe('PROMOTE');
  expect(await call('verify_report', { report: released.release })).toMatchObject({ ok: true });
});

test('the verdicts and approvals of merged changes count, after a squash or a rebase onto other work', async () => {
  const { project, call, bend, approve, release } = await tagged();
  project.git('switch', '-qc', 'prose');
  project.write({ 'README.md': 'One.\n' }).commit();
  project.write({ 'README.md': 'Two.\n', 'NEWS.md': 'News.\n' }).commit();
  expect((await call('evaluate_gates')).decision).toBe('PROMOTE');
  project.git('switch', '-qc', 'dearer', 'main');
  bend();
  await approve((await call('evaluate_gates', { intent: 'feature' })).report);
  expect((await call('evaluate_gates', { intent: 'feature' })).decision).toBe('PROMOTE');
  project.git('switch', '-q', 'main');
  project.git('merge', '-q', '--squash', 'dearer');
  project.commit();
  project.git('cherry-pick', 'v1.0.0..prose');

  const counted = await release();
  expect(counted).toMatchObject({ decision: 'PROMOTE', since: { commits: 3, unjudged: 0, reports: 2 } });
  expect(counted.since.comparedWith).toBeUndefined();
  expect(counted.markdown).toMatch(/the fee is a tenth" .*approved.*Approved by .*changed expectations/s);

  const last = project.git('rev-parse', 'HEAD');
  replace(replace(project, 'src/fee.js', '/ 5', '/ 2'), 'test/fee.test.js', '10))', '25))').commit();
  expect(await release()).toMatchObject({ decision: 'HOLD', since: { unjudged: 1, comparedWith: last } });
});

test('a shallow clone cannot show what was merged', async () => {
  const { project, bend } = await tagged();
  bend();
  const agent = await project.clone('--depth=1').connect();
  await agent.call('evaluate_gates');
  expect((await agent.call('summarize_release')).blockers).toMatchObject([
    { code: 'history-unjudged', message: expect.stringContaining('--unshallow') },
  ]);
});

test('no other branch, tag or start hides a bent test', async () => {
  const { project, call, bend, release } = await tagged();
  const bent = bend();
  expect((await release()).decision).toBe('HOLD');
  project.git('tag', 'v1.0.1');
  project.write({ 'NEWS.md': 'News.\n' }).commit();
  for (const tag of ['v1.1.0-rc.1', 'docs@0.3.1']) project.git('tag', tag);
  project.git('switch', '-qc', 'release/1.1');
  project.write({ 'README.md': 'More.\n' }).commit();
  expect(await release()).toMatchObject({ since: { name: 'v1.0.0' }, blockers: [{ code: 'expectation-changed' }] });
  project.git('tag', '-d', 'v1.0.0', 'docs@0.3.1');
  expect((await call('summarize_release', { since: bent })).blockers).toMatchObject([{ code: 'since-after-tag' }]);
});

const withTax = (project, assertion) =>
  project.write({
    'src/tax.js': 'export const tax = (paid) => paid / 5;\n',
    'test/tax.test.js': TESTS.replaceAll('fee', 'tax').replace('assert.equal(tax(50), 5)', assertion),
  });

test('a test that a promoted change brought cannot be bent after it', async () => {
  const { project, call, release } = await tagged();
  replace(project, 'src/fee.js', 'paid / 10', '0.1 * paid').commit();
  project.git('switch', '-qc', 'tax');
  withTax(project, 'assert.equal(tax(50), 10)').commit();
  expect((await call('evaluate_gates')).decision).toBe('PROMOTE');
  project.git('switch', '-qC', 'main');
  replace(replace(project, 'src/tax.js', '/ 5', '/ 2'), 'test/tax.test.js', '10))', '25))').commit();
  expect((await release()).blockers).toMatchObject([{ code: 'expectation-changed' }]);
});

test('a change that was merged though it held needs a person', async () => {
  const { project, call, approve, release } = await tagged();
  project.git('switch', '-qc', 'tax');
  withTax(project, 'assert.ok(tax(50))').commit();
  expect((await call('evaluate_gates')).decision).toBe('HOLD');
  project.git('switch', '-qC', 'main');
  project.write({ 'NEWS.md': 'News.\n' }).commit();
  const held = await release();
  expect(held.blockers).toMatchObject([{ code: 'merged-while-held' }]);
  await approve(held.release);
  expect((await release()).decision).toBe('PROMOTE');
});

const PLAN = {
  featureId: 'tax',
  requirements: [{ requirementId: 'R1', acceptanceCriteria: 'The tax on 50 is 10.' }],
  tasks: [{ taskId: 'tax', requirementIds: ['R1'], tests: ['*tax*'] }],
};

test('a commit does not rid a release of pending tasks', async () => {
  const { project, call, approve, release } = await tagged();
  await call('build_execution_package', { plan: PLAN });
  project.write({ 'NEWS.md': 'News.\n' }).commit();
  const held = await release();
  expect(held.blockers).toMatchObject([{ code: 'package-left-behind', message: expect.stringContaining('"tax"') }]);
  await approve(held.release);
  expect((await release()).decision).toBe('PROMOTE');
});

test('an empty test of an empty function completes no task', async () => {
  const { project, call } = await tagged();
  project.git('switch', '-qc', 'tax');
  withTax(project, '{}').write({ 'src/tax.js': 'export function tax() {}\n' }).commit();
  const { report } = await call('evaluate_gates', { intent: 'feature' });
  const agent = await project.connect({ trustedRef: 'refs/heads/main' });
  const plan = { ...PLAN, completed: [{ taskId: 'tax', report }] };
  expect(await agent.refusal('build_execution_package', { plan })).toContain('passes whatever the new code does');
});
