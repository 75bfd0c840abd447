import { execFile } from 'node:child_process';
import { copyFileSync, existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { ERROR_CODES } from '../src/core/error-codes/index.js';
import { LIMITS } from '../src/core/limits.js';
import { filesIn } from './support/golden.js';
import { junit, MAIN, Project, scratch } from './support/project.js';

const read = (path) => readFileSync(path, 'utf8');
const yamlIn = (page) => /```yaml\n([\s\S]*?)```/.exec(read(`docs/${page}`))[1];

test('every limit is stated', () => {
  expect(Object.keys(LIMITS).filter((name) => !read('docs/limits.md').includes(`\`${name}\``))).toEqual([]);
});

test('every relative link leads to a file', () => {
  const pages = [
    'README.md',
    ...readdirSync('docs')
      .filter((name) => name.endsWith('.md'))
      .map((name) => `docs/${name}`),
  ];
  const links = pages.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#]+)/g)].map(([, target]) => join(dirname(page), target)),
  );
  expect(links.length).toBeGreaterThan(20);
  expect(links.filter((path) => !existsSync(path))).toEqual([]);
});

test.each([
  ['policy.md', 'policy'],
  ['packs.md', 'GatePack'],
  ['packages.md', 'package-plan'],
])('the example in %s is a valid %s', async (page, kind) => {
  const agent = await Project.create().connect();
  expect(await agent.call('validate_document', { document: yamlIn(page) })).toMatchObject({
    valid: true,
    kind,
    problems: [],
  });
});

test('the CI recipe promotes honest work, and holds a branch that loosens the policy', async () => {
  const [bin, keys] = [scratch(), scratch()];
  writeFileSync(join(bin, 'gatewright'), `#!/bin/sh\nexec '${process.execPath}' '${MAIN}' "$@"\n`, { mode: 0o755 });
  const origin = Project.create();
  const key = (await origin.cli(['key', '--key', join(keys, 'ci.pem')])).json;
  const policy = {
    gates: { floors: [{ use: 'core:tests/passing' }] },
    commands: { test: { argv: ['cp', 'results.xml', 'junit.xml'], outputs: ['junit.xml'] } },
    evidence: { tests: { run: ['test'] } },
    trustRoot: { keys: [key] },
  };
  origin.write({ 'gatewright.yaml': policy, 'results.xml': junit({ works: 'passed' }) }).commit();
  const { jobs } = parse(yamlIn('ci.md'));

  async function runJob(name, branch, artifact, secrets = {}) {
    const runner = origin.clone();
    runner.git('checkout', '-q', branch);
    const env = {
      PATH: `${bin}:${process.env.PATH}`,
      HOME: scratch(),
      TARGET: 'origin/main',
      RUNNER_TEMP: runner.home,
      GITHUB_STEP_SUMMARY: join(runner.home, 'summary.md'),
      ...secrets,
    };
    if (artifact) copyFileSync(artifact, join(runner.home, 'evaluation.json'));
    const script = jobs[name].steps.flatMap(({ run }) => run ?? []).join('\n');
    const [code, stderr] = await new Promise((done) =>
      execFile('bash', ['-e', '-c', script], { cwd: runner.root, env }, (error, _, text) =>
        done([error?.code ?? 0, text]),
      ),
    );
    return { code, stderr, home: runner.home };
  }

  async function pullRequest(branch, files) {
    origin.git('checkout', '-qb', branch);
    origin.write(files).commit();
    origin.git('checkout', '-q', 'main');
    const evaluated = await runJob('evaluate', branch);
    expect(evaluated).toMatchObject({ code: 0, stderr: '' });
    const signed = await runJob('sign', branch, join(evaluated.home, 'evaluation.json'), {
      GATEWRIGHT_KEY: read(join(keys, 'ci.pem')),
    });
    expect(signed.stderr).toBe('');
    return [signed.code, read(join(signed.home, 'summary.md')).split('\n')[0]];
  }

  expect(await pullRequest('honest', { 'src/app.js': 'export const answer = 43;\n' })).toEqual([
    0,
    '## Gatewright: PROMOTE',
  ]);
  expect(await pullRequest('loosened', { 'gatewright.yaml': { ...policy, gates: {} } })).toEqual([
    3,
    '## Gatewright: HOLD',
  ]);
});

test('every error code in the catalogue is used', () => {
  const source = Object.entries({ ...filesIn('src'), ...filesIn('tools') })
    .filter(([path]) => !path.includes('error-codes'))
    .map(([, text]) => text)
    .join();
  expect(
    Object.values(ERROR_CODES)
      .flatMap(Object.keys)
      .filter((code) => !source.includes(`'${code}'`) && !source.includes(`\`${code}: `)),
  ).toEqual([]);
});
