import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { layFiles } from '../support/golden.js';
import { isRunning, lacks } from '../support/processes.js';
import { evalRows, junit, MAIN, nodeCommand, PASSING, Project, scratch, soon, writes } from '../support/project.js';

const GREEN = writes('out/junit.xml', junit({ a: 'passed' }));
const running = (script, policy = {}, files = {}) =>
  Project.create({
    'gatewright.yaml': {
      ...PASSING,
      commands: { test: nodeCommand(script) },
      evidence: { tests: { run: ['test'] } },
      ...policy,
    },
    ...files,
  });
const has = (project, path) => existsSync(join(project.root, path));

test.each([
  ['a grader command', { run: ['grade'] }, {}],
  ['files', { files: ['out/graded.jsonl'] }, { run: ['grade'] }],
  ['nothing', undefined, { run: ['grade'] }],
])("the test command's eval rows do not pad those of a provider with %s", async (_, evals, args) => {
  const padding = evalRows(500, 500).replaceAll('item', 'pad');
  const project = running('', {
    gates: { floors: [{ use: 'core:tests/passing' }, { use: 'core:evals/pass-rate' }, { use: 'core:coverage/lines' }] },
    commands: {
      test: nodeCommand(
        GREEN +
          writes('out/test/pad.jsonl', padding) +
          writes('out/test/lcov.info', 'SF:src/app.js\nDA:1,1\nend_of_record\n'),
        ['out/junit.xml', 'out/test/*'],
      ),
      grade: nodeCommand(writes('out/graded.jsonl', evalRows(9, 10)), ['out/graded.jsonl']),
    },
    evidence: { tests: { run: ['test'] }, evals },
  });
  expect(await (await project.connect()).call('evaluate_gates', args)).toMatchObject({
    decision: 'HOLD',
    counts: { fail: 1, insufficient: 0 },
    gates: expect.arrayContaining([expect.objectContaining({ n: 10 })]),
    warnings: [expect.stringContaining('pad.jsonl')],
  });
});

test('two processes on one workspace take turns, whatever their stores', async () => {
  const project = running(
    `fs.mkdirSync('out', { recursive: true }); fs.appendFileSync('out/log', '('); ${GREEN} setTimeout(() => fs.appendFileSync('out/log', ')'), 500)`,
  );
  const runs = await Promise.all([1, 2, 3].map(() => project.spawn(['evaluate'], { shared: ['--state', scratch()] })));
  expect([runs.map(({ code }) => code), project.read('out/log')]).toEqual([[0, 0, 0], '()()()']);
});

describe('after a SIGKILL', () => {
  /** The first run starts a child and hangs. Any later one passes. */
  async function killedMidRun(detached) {
    const child = `child_process.spawn(process.execPath, ['-e', 'setTimeout(() => {}, 60000)'], { stdio: 'ignore', detached: ${detached} })`;
    const project = running(
      `${GREEN} if (!fs.existsSync('out/pid')) { fs.writeFileSync('out/pid', String(${child}.pid)); setTimeout(() => {}, 60000) }`,
    );
    const cli = spawn(process.execPath, [MAIN, 'evaluate', '--state', project.state], { cwd: project.root });
    await soon(() => expect(project.read('out/pid')).not.toBe(''));
    cli.kill('SIGKILL');
    await once(cli, 'close');
    return { project, pid: Number(project.read('out/pid')) };
  }

  test("the command's process group ends at once", async () => {
    const { pid } = await killedMidRun(false);
    await soon(() => expect(isRunning(pid)).toBe(false));
  });

  test.runIf(process.platform === 'linux')(
    'the next process takes the lock, and first ends what had left the group',
    async () => {
      const { project, pid } = await killedMidRun(true);
      expect(isRunning(pid)).toBe(true);
      expect((await project.cli(['evaluate'])).code).toBe(0);
      expect(isRunning(pid)).toBe(false);
    },
  );
});

test.each([
  ['a result file', { 'out/extra.xml': junit({ b: 'failure' }) }],
  ['an ignored protected file', { 'out/conftest.py': 'x' }],
])('picking up a pending call looks again at %s', async (_, files) => {
  const policy = { protect: ['**/conftest.py'], evidence: { tests: { run: ['test'], files: ['out/extra.xml'] } } };
  const project = running(`setTimeout(() => { ${GREEN} }, 100)`, policy).write({
    'out/extra.xml': junit({ b: 'passed' }),
  });
  const agent = await project.connect({ patienceMs: 5 });
  expect((await agent.call('evaluate_gates')).pending).toBe(true);
  await soon(() =>
    expect([has(project, 'out/junit.xml'), readdirSync(join(project.root, '.git/gatewright-lock'))]).toEqual([
      true,
      [],
    ]),
  );
  project.write(files);
  let result = { pending: true };
  while (result.pending) result = await agent.call('evaluate_gates');
  expect(result.decision).toBe('ROLLBACK');
});

describe('an install that leads to another checkout holds', () => {
  test.skipIf(lacks('python3'))('in Python, until the tests import the tree being judged', async () => {
    const site = scratch();
    const check = `import os, shop; os.makedirs('out', exist_ok=True); open('out/junit.xml', 'w').write('${junit({ a: 'passed' })}' if shop.OK else '${junit({ a: 'failure' })}')`;
    const policy = (env) => ({
      ...PASSING,
      commands: {
        test: { argv: ['python3', '-Bc', check], env: { PYTHONUSERBASE: site, ...env }, outputs: ['out/junit.xml'] },
      },
      evidence: { tests: { run: ['test'] } },
    });
    const project = Project.create({
      'gatewright.yaml': policy(),
      'pyproject.toml': '',
      'src/shop/__init__.py': 'OK = True\n',
    });
    const packages = execFileSync('python3', ['-c', 'import site; print(site.getusersitepackages())'], {
      env: { ...process.env, PYTHONUSERBASE: site },
      encoding: 'utf8',
    }).trim();
    layFiles(packages, { 'shop.pth': join(project.root, 'src') });
    expect((await project.cli(['evaluate'])).code).toBe(0);

    const work = project
      .worktree()
      .write({ 'src/shop/__init__.py': 'OK = False\n', '../own.json': policy({ PYTHONPATH: 'src' }) });
    expect((await work.cli(['evaluate'])).json).toMatchObject({ decision: 'HOLD', findings: ['install-elsewhere'] });
    expect((await work.cli(['evaluate', '--policy', join(project.home, 'own.json')])).json).toMatchObject({
      decision: 'ROLLBACK',
      findings: [],
    });
  });

  test('in a JavaScript workspace whose worktree finds the links of the checkout around it', async () => {
    const project = running(
      GREEN,
      {},
      { '.gitignore': 'out\nnode_modules\n', 'packages/shop/package.json': { name: 'shop' } },
    ).write({ 'node_modules/.keep': '' });
    symlinkSync('../packages/shop', join(project.root, 'node_modules/shop'));
    expect((await project.cli(['evaluate'])).code).toBe(0);
    expect((await project.worktree('trees/work').cli(['evaluate'])).json.findings).toEqual(['install-elsewhere']);
  });
});
