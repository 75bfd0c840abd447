import { spawn, spawnSync } from 'node:child_process';
import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { basename, join, resolve } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { parse } from 'yaml';
import { scratch } from './project.js';
import { init } from './starter.js';

// A stand-in for GitHub: its API on loopback, and enough of a runner for the steps of our own workflow and action.

/** A server on loopback, for as long as the test runs. */
export async function serving(answer) {
  const server = createServer(answer);
  await new Promise((done) => server.listen(0, '127.0.0.1', done));
  onTestFinished(() => server.close());
  return { server, url: `http://127.0.0.1:${server.address().port}` };
}

/** Serves one pull request, with one review to a page. A review that is a number is answered with that status. */
export async function githubApi(pull, reviews) {
  const { url: address } = await serving(({ url, headers }, response) => {
    const page = Number(/[?&]page=(\d+)/.exec(url)?.[1] ?? 0);
    const isList = url.includes('/reviews');
    const status = isList && typeof reviews[page] === 'number' ? reviews[page] : 200;
    const link =
      isList && page + 1 < reviews.length
        ? `<http://${headers.host}/pulls/1/reviews?page=${page + 1}>; rel="next"`
        : '';
    response.writeHead(headers.authorization === 'Bearer token' ? status : 401, { link });
    response.end(JSON.stringify(isList ? reviews.slice(page, page + 1) : pull));
  });
  return address;
}

function evaluated(expression, contexts) {
  const scope = {
    always: () => true,
    cancelled: () => false,
    toJSON: JSON.stringify,
    format: (text, value) => text.replace('{0}', value),
    ...contexts,
  };
  return (
    new Function(
      ...Object.keys(scope),
      `return ${expression.replace(/^\$\{\{|\}\}$/g, '').replace(/(?<=\w)\.(?=[a-zA-Z](?:[^']*'[^']*')*[^']*$)/g, '?.')}`,
    )(...Object.values(scope)) ?? ''
  );
}

const filled = (values = {}, contexts = {}) =>
  Object.fromEntries(
    Object.entries(values).map(([name, text]) => [
      name,
      String(text).replace(/\$\{\{(.*?)\}\}/g, (_, expression) => evaluated(expression, contexts)),
    ]),
  );

function shell(script, cwd, env, log) {
  const child = spawn('bash', ['-e', '-c', script], { cwd, env });
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => log.push(String(chunk)));
  return new Promise((done) => child.on('close', (code) => done(code === 0)));
}

const pairsIn = (file) =>
  Object.fromEntries(
    [...readFileSync(file, 'utf8').matchAll(/^(\w+)=(.*)$/gm)].map(([, name, value]) => [name, value]),
  );

async function runSteps(steps, runner, outer, extraEnv = {}) {
  const contexts = { ...outer, steps: {} };
  let ok = true;
  for (const step of steps) {
    if ((!ok && !step.if?.includes('always()')) || (step.if && !evaluated(step.if, contexts))) continue;
    const given = filled(step.with, contexts);
    let outputs = {};
    if (step.run) {
      writeFileSync(runner.env.GITHUB_OUTPUT, '');
      const PATH = [...readFileSync(runner.env.GITHUB_PATH, 'utf8').split('\n').filter(Boolean), runner.env.PATH].join(
        ':',
      );
      const env = {
        ...runner.env,
        PATH,
        ...pairsIn(runner.env.GITHUB_ENV),
        ...extraEnv,
        ...filled(step.env, contexts),
      };
      ok = (await shell(filled({ run: step.run }, contexts).run, runner.root, env, runner.log)) && ok;
      outputs = pairsIn(runner.env.GITHUB_OUTPUT);
    } else if (step.uses.startsWith('shop/gatewright@')) {
      const folder = resolve('plugin');
      const action = parse(readFileSync(join(folder, 'action.yml'), 'utf8'));
      const defaults = Object.fromEntries(Object.entries(action.inputs).map(([name, input]) => [name, input.default]));
      const inner = await runSteps(
        action.runs.steps,
        runner,
        { ...outer, inputs: { ...filled(defaults, outer), ...given } },
        { GITHUB_ACTION_PATH: folder },
      );
      outputs = filled(
        Object.fromEntries(Object.entries(action.outputs).map(([name, { value }]) => [name, value])),
        inner.contexts,
      );
      ok &&= inner.ok;
    } else if (step.uses.includes('upload-artifact')) runner.artifacts[given.name] = given.path;
    else if (step.uses.includes('download-artifact')) {
      mkdirSync(given.path, { recursive: true });
      for (const [name, file] of Object.entries(runner.artifacts))
        if (name === given.name || name.startsWith(given.pattern?.replace('*', '')))
          copyFileSync(file, join(given.path, basename(file)));
    }
    if (step.id) contexts.steps[step.id] = { outputs };
  }
  return { ok, contexts };
}

async function runJob(job, matrix, run, origin, { commit, event, api, secrets = {} }) {
  const { root, home } = origin.clone();
  await shell(`git checkout -q ${commit}`, root, process.env, run.log);
  const files = Object.fromEntries(
    ['EVENT_PATH', 'OUTPUT', 'ENV', 'PATH', 'STEP_SUMMARY'].map((kind) => [`GITHUB_${kind}`, join(home, kind)]),
  );
  for (const file of Object.values(files))
    writeFileSync(file, file.endsWith('EVENT_PATH') ? JSON.stringify(event) : '');
  const env = {
    PATH: process.env.PATH,
    HOME: home,
    TMPDIR: scratch(),
    RUNNER_TEMP: home,
    GITHUB_API_URL: api,
    GITHUB_REPOSITORY: 'shop/shop',
    ...files,
  };
  const github = { event, token: 'token', sha: commit };
  const outer = { github, runner: { os: 'Linux', temp: home }, secrets, matrix, needs: run.needs };
  const { ok, contexts } = await runSteps(job.steps, { root, env, log: run.log, artifacts: run.artifacts }, outer);
  run.summary ||= readFileSync(files.GITHUB_STEP_SUMMARY, 'utf8');
  return { ok, outputs: Object.entries(filled(job.outputs, contexts)).filter(([, value]) => value) };
}

/** Runs a workflow's jobs in order, each in a fresh clone at `commit`. Those in `cancelled` never start. */
export async function runWorkflow(origin, { file = 'gatewright.yml', cancelled = [], before, ...given }) {
  const { jobs } = parse(origin.git('show', `main:.github/workflows/${file}`));
  const run = { needs: {}, artifacts: {}, log: [], summary: '' };
  for (const [name, job] of Object.entries(jobs)) {
    const runs = job.if
      ? evaluated(job.if, { github: { event: given.event }, needs: run.needs })
      : [job.needs ?? []].flat().every((other) => run.needs[other].result === 'success');
    if (!runs || cancelled.includes(name)) {
      run.needs[name] = { result: runs ? 'cancelled' : 'skipped', outputs: {} };
      continue;
    }
    before?.(name, run);
    const legs = [];
    for (const shard of job.strategy?.matrix.shard ?? [0]) legs.push(await runJob(job, { shard }, run, origin, given));
    const outputs = Object.fromEntries(legs.flatMap((leg) => leg.outputs));
    run.needs[name] = { result: legs.every(({ ok }) => ok) ? 'success' : 'failure', outputs };
  }
  // As on GitHub, a required check that was skipped has passed.
  return {
    ...run,
    log: run.log.join(''),
    passed: ['success', 'skipped'].includes(run.needs.gatewright?.result),
    decision: run.needs.evaluate?.outputs.decision ?? '',
  };
}

export async function withWorkflow(origin, ...flags) {
  expect((await init(origin, '--ci', ...flags)).code).toBe(0);
  origin.commit();
  return origin;
}

/** Commits each set of files on a new branch, and gives the commits. */
export function propose(origin, ...changes) {
  origin.git('checkout', '-q', '-b', `work-${origin.git('branch').length}`);
  const commits = changes.map((files) => origin.write(files).commit());
  origin.git('checkout', '-q', 'main');
  return commits;
}

export async function check(origin, commit, { reviews = [], ...more } = {}) {
  const pull = { number: 1, user: { login: 'author' }, head: { sha: commit }, base: { ref: 'main' } };
  return runWorkflow(origin, { commit, event: { pull_request: pull }, api: await githubApi(pull, reviews), ...more });
}

/** Runs the script of one job of a GitLab pipeline, in a fresh clone that has `files` too. */
export function runGitLabJob(origin, { script }, commit, variables = {}, files = {}) {
  const runner = origin.clone();
  runner.git('checkout', '-q', commit);
  runner.write(files);
  const env = {
    PATH: process.env.PATH,
    HOME: runner.home,
    TMPDIR: scratch(),
    CI_DEFAULT_BRANCH: 'main',
    CI_MERGE_REQUEST_TARGET_BRANCH_NAME: 'main',
    CI_MERGE_REQUEST_IID: '1',
    ...variables,
  };
  return { runner, ...spawnSync('bash', ['-c', script[0]], { cwd: runner.root, env, encoding: 'utf8' }) };
}
