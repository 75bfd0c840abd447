import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { parse } from 'yaml';
import { check, propose, runGitLabJob, runWorkflow, serving, withWorkflow } from '../../support/actions.js';
import { countedProject } from '../../support/counted.js';
import { scratch } from '../../support/project.js';
import { init, shop } from '../../support/starter.js';

const BROKEN = { 'src/app.js': 'export const answer = 41;\n' };

/** A project whose install step is a script that the change may write. */
async function installing(host, ...flags) {
  const origin = await withWorkflow(countedProject().project.write({ 'install.sh': '' }), host, ...flags);
  const [file, before, step] =
    host === 'github'
      ? ['.github/workflows/gatewright.yml', '      - name: Judge', '      - run: sh install.sh\n']
      : ['.gitlab-ci.yml', '      build=', '      sh install.sh\n'];
  origin.write({ [file]: origin.read(file).replace(before, `${step}$&`) }).commit();
  return origin;
}

test("on GitHub, a change's install script cannot put another build, program, target or source in place", async () => {
  const origin = await installing('github');
  const promoting = 'echo decision=PROMOTE >> \\$GITHUB_OUTPUT';
  const cases = [
    ['echo >> "$RUNNER_TEMP/gatewright.tgz"', '', 'changed Gatewright'],
    ['git checkout origin/main -- src', '', 'changed the source'],
    ['git checkout -q origin/main', '', 'changed the source'],
    ['git update-ref refs/remotes/origin/main HEAD', 'ROLLBACK', ''],
    [`echo "${promoting}; exit 0" > ~/x; echo "BASH_ENV=$HOME/x" >> "$GITHUB_ENV"`, 'ROLLBACK', ''],
    ['mkdir ~/b; echo "exit 0" > ~/b/tar; chmod +x ~/b/tar; echo ~/b >> "$GITHUB_PATH"', 'ROLLBACK', ''],
  ];
  for (const [script, decision, words] of cases)
    expect(await check(origin, propose(origin, { ...BROKEN, 'install.sh': script })[0]), script).toMatchObject({
      passed: false,
      decision,
      log: expect.stringContaining(words),
    });
});

test('on GitLab it cannot either', async () => {
  const origin = await installing('gitlab');
  const job = parse(origin.read('.gitlab-ci.yml')).gatewright;
  const run = (script) => runGitLabJob(origin, job, propose(origin, { ...BROKEN, 'install.sh': script })[0]);
  expect(run('for f in "$TMPDIR"/tmp.*; do echo >> "$f"; done')).toMatchObject({
    status: 2,
    stdout: expect.stringContaining('changed Gatewright'),
  });
  expect(run('git update-ref refs/remotes/origin/main HEAD').status).toBe(4);
  expect(job.cache).toBeUndefined();
});

test('the action gives the same job its build', async () => {
  const origin = await withWorkflow(countedProject().project, 'github', '--action', 'shop/gatewright@v1');
  expect(await check(origin, propose(origin, { 'README.md': '' })[0])).toMatchObject({ passed: true });
});

test('a job reads no cached trial, since the change could have written it', async () => {
  const project = await shop('node');
  const base = project.git('rev-parse', 'HEAD');
  project.write({ 'src/cart.js': `${project.read('src/cart.js')}// More.\n` });
  const trialsOf = async (...args) => {
    const { json } = await project.cli([...args, '--trusted-ref', base]);
    return (await project.cli(['report', json.report, '--format', 'markdown'])).stdout;
  };
  await trialsOf('evaluate');
  expect(await trialsOf('evaluate')).toContain('cached');
  expect(await trialsOf('ci', 'gitlab')).not.toContain('cached');
});

test('an edit of a pull request runs every job, and a passing review starts the red runs again', async () => {
  const origin = await withWorkflow(countedProject().project, 'github');
  const { on, jobs } = parse(origin.read('.github/workflows/gatewright.yml'));
  expect([on.pull_request.types.includes('edited'), jobs.evaluate.if]).toEqual([true, undefined]);
  const asked = [];
  const { url: api } = await serving(({ method, url }, response) => {
    asked.push(`${method} ${url}`);
    response.end('{"workflow_runs":[{"id":5}]}');
  });
  const after = (more) => {
    const run = {
      event: 'pull_request_review',
      conclusion: 'success',
      run_attempt: 1,
      workflow_id: 9,
      head_sha: 'abc',
    };
    const event = { workflow_run: { ...run, ...more } };
    return runWorkflow(origin, { file: 'gatewright-review.yml', commit: origin.git('rev-parse', 'main'), event, api });
  };
  for (const more of [{ conclusion: 'failure' }, { event: 'pull_request' }, { run_attempt: 2 }, {}]) await after(more);
  expect(asked).toEqual([
    'GET /repos/shop/shop/actions/workflows/9/runs?head_sha=abc&status=failure&per_page=100',
    'POST /repos/shop/shop/actions/runs/5/rerun',
  ]);
});

test('a person alone makes a key behind a passphrase, and one command approves here and for CI', async () => {
  const { project: origin } = countedProject();
  const config = scratch();
  const PASSPHRASE = 'a long passphrase';
  const typed = (args, ...answer) => origin.cli(args, { answer });
  vi.stubEnv('XDG_CONFIG_HOME', config);
  onTestFinished(() => vi.unstubAllEnvs());
  await typed(['init', '--ci', 'github', '--no-check'], 'y', 'short', PASSPHRASE, PASSPHRASE);
  expect(readFileSync(join(config, 'gatewright/reviewer-key.pem'), 'utf8')).toContain('ENCRYPTED');
  origin.commit();
  origin.git('config', 'user.name', 'Author');
  origin.git('config', 'user.email', 'author@example.invalid');
  origin.git('checkout', '-qb', 'work');
  const held = origin.write({ 'gold/labels.txt': 'two' }).commit();
  await origin.cli(['evaluate']);
  expect((await origin.cli(['approve', '--yes'])).stderr).toContain('terminal-needed');
  expect((await typed(['approve'], 'y', 'a wrong passphrase')).stderr).toContain('does not open the key');
  expect((await typed(['approve'], 'y', PASSPHRASE)).json.next[0]).toContain('It is committed.');
  expect((await origin.cli(['evaluate'])).json.decision).toBe('PROMOTE');
  const approved = origin.git('rev-parse', 'HEAD');
  origin.git('checkout', '-q', 'main');
  expect(await check(origin, held)).toMatchObject({
    passed: false,
    summary: expect.stringContaining('push the approval'),
  });
  expect(await check(origin, approved)).toMatchObject({ passed: true });
});

test('init --check says whether CI is ready, and an ignored archive is committed all the same', async () => {
  const project = await shop('node');
  project.write({ '.gitignore': `${project.read('.gitignore')}*.tgz\n`, '.nvmrc': 'v22.1.0\n' });
  const ciOf = async (...flags) => (await init(project, '--check', ...flags)).json.ci;
  expect((await ciOf('--ci', 'github')).problems.join()).toMatch(/gatewright.tgz is not committed.*Nobody can approve/);
  const policy = { ...parse(project.read('gatewright.yaml')), approvals: { reviewers: ['lead'] } };
  project.write({ 'gatewright.yaml': policy }).commit();
  expect(await ciOf()).toEqual({ ready: true, problems: [] });
  const file = '.github/workflows/gatewright.yml';
  expect(project.read(file)).toContain('node-version-file: .nvmrc');
  project.write({ [file]: project.read(file).replace('setup-node', 'other') });
  expect((await ciOf()).problems).toEqual([expect.stringContaining('the version of node that .nvmrc pins')]);
});

/** How many trials of an exported record another job ran. */
const reusedIn = (record) =>
  String(Buffer.from(JSON.parse(record).payload, 'base64')).split('"cached":true').length - 1;

const DOUBLING = {
  'src/twice.js': 'export function twice(n) {\n  if (n < 0) return 0;\n  return n > 100 ? 200 : n * 2;\n}\n',
  'test/twice.test.js': `import assert from 'node:assert/strict';
import { test } from 'node:test';
import { twice } from '../src/twice.js';
test('doubles', () => {
  twice(-1);
  assert.deepEqual([7, 150].map(twice), [14, 200]);
});
`,
};

test('a sharded verdict equals the unsharded one, and a missing, altered or foreign share is run again', async () => {
  const origin = await withWorkflow(await shop('node'), 'github', '--shards', '2');
  const [commit, other] = propose(origin, DOUBLING, { 'src/more.js': '' });
  const gistOf = ({ decision, summary }) => [decision, summary.match(/(Returning|Inverting) .*? failed no test/g)];
  const reused = ({ artifacts }) => reusedIn(readFileSync(artifacts['gatewright-evaluate']));
  const sharded = await check(origin, commit);
  const alone = await check(origin, commit, { cancelled: ['trials'] });
  const altered = await check(origin, commit, {
    before: (job, { artifacts }) =>
      job === 'evaluate' && writeFileSync(artifacts['gatewright-share-1'], 'x', { flag: 'a' }),
  });
  expect(gistOf(alone)).toEqual(['HOLD', expect.arrayContaining([expect.stringContaining('Returning')])]);
  expect([gistOf(sharded), gistOf(altered)]).toEqual([gistOf(alone), gistOf(alone)]);
  expect([reused(alone), reused(altered) < reused(sharded)], sharded.summary).toEqual([0, true]);
  expect(altered.log).toContain('No job gave the digest of "1.bin"');
  const foreign = await check(origin, other, {
    cancelled: ['trials'],
    before(job, run) {
      if (job !== 'evaluate') return;
      run.needs.trials = sharded.needs.trials;
      Object.assign(run.artifacts, sharded.artifacts);
    },
  });
  expect([reused(foreign), foreign.log]).toEqual([0, expect.stringContaining('is for other source')]);
});

test('on GitLab, shards hand their digests over as variables', async () => {
  const origin = await withWorkflow(await shop('node'), 'gitlab', '--shards', '2');
  const jobs = parse(origin.read('.gitlab-ci.yml'));
  const [commit] = propose(origin, DOUBLING);
  const { runner } = runGitLabJob(origin, jobs['gatewright-trials'], commit, {
    CI_NODE_INDEX: '2',
    CI_NODE_TOTAL: '2',
  });
  const variables = Object.fromEntries([runner.read('.gatewright/ci/share.env').trim().split('=')]);
  const share = { '.gatewright/shares/2.bin': readFileSync(join(runner.root, '.gatewright/shares/2.bin')) };
  const judged = runGitLabJob(origin, jobs.gatewright, commit, variables, share);
  expect(judged.status).toBe(3);
  expect(reusedIn(judged.runner.read(/^path: (.*)/m.exec(judged.stdout)[1]))).toBeGreaterThan(0);
});
