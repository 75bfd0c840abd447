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
