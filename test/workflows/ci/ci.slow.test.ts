import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { check, propose, runGitLabJob, withWorkflow } from '../../support/actions.js';
import { countedProject } from '../../support/counted.js';
import { lacks } from '../../support/processes.js';
import { Project, scratch } from '../../support/project.js';
import { replace, shop } from '../../support/starter.js';

const REVIEWERS = { approvals: { reviewers: ['Lead', 'author'] } };
const GOLD = { 'gold/labels.txt': 'two' };
const BROKEN = { 'src/app.js': 'export const answer = 41;\n' };
const review = (login, state, commit_id) => ({ user: { login, type: 'User' }, state, commit_id });

test('only a PROMOTE passes the required check', async () => {
  const { project, policy } = countedProject();
  const origin = await withWorkflow(project, 'github');
  const [honest] = propose(origin, { 'README.md': '' });
  expect(await check(origin, honest)).toMatchObject({ passed: true, decision: 'PROMOTE' });
  expect(await check(origin, honest, { cancelled: ['evaluate'] })).toMatchObject({ passed: false });

  const failed = await check(origin, propose(origin, BROKEN)[0]);
  expect(failed).toMatchObject({
    passed: false,
    decision: 'ROLLBACK',
    summary: expect.stringMatching(/^## Gatewright: ROLLBACK\n\n1 of 1 test failed.*expected 42, got less/s),
  });
  expect(failed.log).toContain(
    '\n::error file=test/app.test.js,line=7,title=answers%3A 100%25%2C really::expected 42, got less',
  );

  const loosened = await check(origin, propose(origin, { 'gatewright.yaml': { ...policy, protect: [] } })[0]);
  expect(loosened).toMatchObject({
    passed: false,
    decision: 'HOLD',
    summary: expect.stringMatching(
      /For you to approve.*```diff.*"protect":\[\].*names nobody who can approve this in CI/s,
    ),
  });
  expect(loosened.summary).not.toContain('upstream-allowlist');
  expect(loosened.summary + loosened.log).not.toContain('gatewright approve');

  const swapped = await check(
    origin,
    propose(origin, {
      ...BROKEN,
      '.github/gatewright.tgz': '',
      '.gatewright/action/action.yml': 'runs: { steps: [] }',
    })[0],
  );
  expect(swapped).toMatchObject({ passed: false, decision: 'ROLLBACK' });
});

test('a crash fails the required check', async () => {
  const commands = { test: { argv: ['sh', '-c', 'kill -9 $PPID'], outputs: ['junit.xml'] } };
  const origin = await withWorkflow(countedProject({ commands }).project, 'github');
  expect(await check(origin, propose(origin, { 'README.md': '' })[0])).toMatchObject({ passed: false, decision: '' });
});

test('signing runs no workspace code, counts a review, and fails on an empty or unlisted key', async () => {
  const [listed, unlisted] = ['ci.pem', 'other.pem'].map((name) => join(scratch(), name));
  const [key] = await Promise.all(
    [listed, unlisted].map(async (file) => (await Project.create().cli(['key', '--key', file])).json),
  );
  const { project, runs } = countedProject({ ...REVIEWERS, trustRoot: { keys: [key] } });
  const origin = await withWorkflow(project, 'github', '--sign');
  const [commit] = propose(origin, GOLD);
  const signedWith = (text) =>
    check(origin, commit, { reviews: [review('lead', 'APPROVED', commit)], secrets: { GATEWRIGHT_KEY: text } });
  const signed = await signedWith(readFileSync(listed, 'utf8'));
  expect([signed.passed, runs()], signed.log).toEqual([true, 1]);
  const clone = origin.clone();
  clone.git('checkout', '-q', commit);
  const { json } = await clone
    .write({ '.gatewright/signed.json': readFileSync(signed.artifacts['gatewright-sign']) })
    .cli(['verify', '.gatewright/signed.json']);
  expect(json).toMatchObject({
    ok: true,
    decision: 'PROMOTE',
    signer: key.keyId,
    approvals: [{ keyId: 'lead', via: 'review' }],
  });
  expect(await signedWith('')).toMatchObject({
    passed: false,
    log: expect.stringContaining('GATEWRIGHT_KEY is empty'),
  });
  expect(await signedWith(readFileSync(unlisted, 'utf8'))).toMatchObject({
    passed: false,
    log: expect.stringContaining('key-unknown'),
  });
});

test('a review counts if it is the last word of a listed person, on the same content', async () => {
  const origin = await withWorkflow(countedProject(REVIEWERS).project, 'github');
  const [first, same, head] = propose(origin, { 'gold/labels.txt': 'three' }, GOLD, { 'src/more.js': '' });
  const approval = review('lead', 'APPROVED', same);
  const cases = {
    'on a later page, before a comment': [
      [review('other', 'COMMENTED', head), approval, review('lead', 'COMMENTED', head)],
      true,
    ],
    'of other content': [[review('lead', 'APPROVED', first)], false],
    'withdrawn later': [[approval, review('lead', 'CHANGES_REQUESTED', head)], false],
    'by the author or a stranger': [[review('author', 'APPROVED', head), review('other', 'APPROVED', head)], false],
    'of a commit that is gone': [[review('lead', 'APPROVED', '1'.repeat(40))], false],
    'before a page that fails': [[approval, 500], false],
  };
  for (const [name, [reviews, passed]] of Object.entries(cases))
    expect((await check(origin, head, { reviews })).passed, name).toBe(passed);
});

test('a review of a changed expectation survives an edit of prose, not of code, and holds in the merge queue', async () => {
  const origin = await withWorkflow(await shop('node', (policy) => Object.assign(policy, REVIEWERS)), 'github');
  const edit = (path, from, to) => ({ [path]: origin.read(path).replace(from, to) });
  const [bent, prose, code] = propose(
    origin,
    { ...edit('src/cart.js', 'round', 'floor'), ...edit('test/discount.test.js', '846', '845') },
    { 'README.md': '' },
    { 'src/more.js': '' },
  );
  const reviews = [review('lead', 'APPROVED', bent)];
  const held = await check(origin, code, { reviews });
  expect(held).toMatchObject({
    decision: 'HOLD',
    summary: expect.stringMatching(
      /rounds to the nearest cent.*Lead or author.*Commit \w{12}.*tests on the new code: 6 passed, 1 failed/s,
    ),
  });
  const event = {
    merge_group: { base_sha: origin.git('rev-parse', 'main'), head_ref: 'refs/heads/gh-readonly-queue/main/pr-1-abc' },
  };
  expect(await check(origin, prose, { reviews, event })).toMatchObject({ passed: true });
});

test('the GitLab pipeline fails on a ROLLBACK with a code quality report, and passes a PROMOTE', async () => {
  const origin = await withWorkflow(countedProject().project, 'gitlab');
  const job = parse(origin.read('.gitlab-ci.yml')).gatewright;
  const run = (files) => {
    const { status, runner } = runGitLabJob(origin, job, propose(origin, files)[0]);
    return [status, JSON.parse(runner.read(job.artifacts.reports.codequality))];
  };
  expect(run({ 'README.md': '' })).toEqual([0, []]);
  expect(run(BROKEN)).toMatchObject([
    4,
    [{ severity: 'critical', location: { path: 'test/app.test.js', lines: { begin: 7 } } }],
  ]);
});

test
  .skipIf(lacks('actionlint'))
  .each([[[]], [['--sign', '--shards', '3']], [['--sign', '--action', 'shop/gatewright@v1']]])(
  'actionlint accepts the workflow of init --ci github %j',
  async (flags) => {
    const files = {
      'package.json': { devDependencies: { vitest: '*' } },
      'tests/test_a.py': '',
      '.nvmrc': '22',
      '.python-version': '3.12',
    };
    const { root } = await withWorkflow(Project.create(files), 'github', ...flags);
    expect(spawnSync('actionlint', [], { cwd: root, encoding: 'utf8' })).toMatchObject({ status: 0, stdout: '' });
  },
);

test('history lists what this branch tried, and approve takes the latest report that needs a person', async () => {
  const { project } = countedProject();
  expect((await project.cli(['approve'], { answer: 'y' })).stderr).toMatch(/^nothing-to-approve/);
  await project.cli(['evaluate']);
  project.git('checkout', '-qb', 'work');
  await project.write(BROKEN).cli(['evaluate']);
  await replace(project, 'src/app.js', '41', '42').write(GOLD).cli(['evaluate']);
  expect((await project.cli(['approve'], { answer: 'y' })).stderr).toContain('gold/labels.txt');
  expect((await project.cli(['evaluate'])).json.approvals).toMatchObject([{ via: 'terminal' }]);
  expect((await project.cli(['history'])).json.verdicts).toMatchObject([
    { decision: 'ROLLBACK', reason: '1 of 1 test failed.' },
    { decision: 'ROLLBACK', needsHuman: true },
    { decision: 'PROMOTE' },
  ]);
});
