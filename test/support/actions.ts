import { spawn } from 'node:child_process';
import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { basename, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { parse } from 'yaml';

// A stand-in for GitHub: its API on loopback, and enough of a runner for the steps of our own workflow and action.

/** Serves one pull request, with one review to a page. A review that is a number is answered with that status. */
export async function githubApi(pull, reviews) {
  const server = createServer(({ url, headers }, response) => {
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
  await new Promise((done) => server.listen(0, '127.0.0.1', done));
  onTestFinished(() => server.close());
  return `http://127.0.0.1:${server.address().port}`;
}

function evaluated(expression, contexts) {
  const scope = { always: () => true, format: (text, value) => text.replace('{0}', value), ...contexts };
  return (
    new Function(
      ...Object.keys(scope),
      `return ${expression.replace(/(?<=\w)\.(?=[a-zA-Z](?:[^']*'[^']*')*[^']*$)/g, '?.')}`,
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
      const env = { ...runner.env, ...pairsIn(runner.env.GITHUB_ENV), ...extraEnv, ...filled(step.env, contexts) };
      ok = (await shell(step.run, runner.root, env, runner.log)) && ok;
      outputs = pairsIn(runner.env.GITHUB_OUTPUT);
    } else if (step.uses.startsWith('./')) {
      const folder = join(runner.root, step.uses);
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
      copyFileSync(runner.artifacts[given.name], join(given.path, basename(runner.artifacts[given.name])));
    }
    if (step.id) contexts.steps[step.id] = { outputs };
  }
  return { ok, contexts };
}

/** Runs a workflow's jobs in order, each in a fresh clone at `commit`. Those in `cancelled` never start. */
export async function runWorkflow(origin, { commit, event, api, secrets = {}, cancelled = [] }) {
  const { jobs } = parse(origin.git('show', 'main:.github/workflows/gatewright.yml'));
  const run = { needs: {}, artifacts: {}, log: [], summary: '' };
  for (const [name, job] of Object.entries(jobs)) {
    const isBlocked = !job.if && [job.needs ?? []].flat().some((other) => run.needs[other].result !== 'success');
    if (isBlocked || cancelled.includes(name)) {
      run.needs[name] = { result: isBlocked ? 'skipped' : 'cancelled', outputs: {} };
      continue;
    }
    const { root, home } = origin.clone();
    await shell(`git checkout -q ${commit}`, root, process.env, run.log);
    const files = Object.fromEntries(
      ['EVENT_PATH', 'OUTPUT', 'ENV', 'STEP_SUMMARY'].map((kind) => [`GITHUB_${kind}`, join(home, kind)]),
    );
    for (const file of Object.values(files))
      writeFileSync(file, file.endsWith('EVENT_PATH') ? JSON.stringify(event) : '');
    const env = {
      PATH: process.env.PATH,
      HOME: home,
      RUNNER_TEMP: home,
      GITHUB_API_URL: api,
      GITHUB_REPOSITORY: 'shop/shop',
      ...files,
    };
    const outer = { github: { event, token: 'token' }, runner: { os: 'Linux', temp: home }, secrets, needs: run.needs };
    const { ok, contexts } = await runSteps(job.steps, { root, env, log: run.log, artifacts: run.artifacts }, outer);
    run.needs[name] = { result: ok ? 'success' : 'failure', outputs: filled(job.outputs, contexts) };
    run.summary ||= readFileSync(files.GITHUB_STEP_SUMMARY, 'utf8');
  }
  // As on GitHub, a required check that was skipped has passed.
  return {
    ...run,
    log: run.log.join(''),
    passed: ['success', 'skipped'].includes(run.needs.gatewright.result),
    decision: run.needs.evaluate.outputs.decision,
  };
}
