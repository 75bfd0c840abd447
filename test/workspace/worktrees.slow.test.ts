import { execFileSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { noFailures, packOf } from '../support/packs.js';
import { judgeGreen, junit, nodeCommand, PASSING, Project } from '../support/project.js';

const CHECK =
  nodeCommand(`const ok = fs.readFileSync('src/app.js', 'utf8').includes('42'); fs.mkdirSync('out', { recursive: true });
  fs.writeFileSync('out/junit.xml', ok ? '${junit({ a: 'passed' })}' : '${junit({ a: 'failure' })}')`);
const POLICY = {
  ...PASSING,
  protect: ['**/grade.py'],
  commands: { test: CHECK },
  evidence: { tests: { run: ['test'] } },
};
const FILES = { 'gatewright.yaml': POLICY, 'grade.py': 'strict' };

describe('worktrees', () => {
  test.each(['../work', 'trees/work'])(
    'an unchanged root holds and names %s, which "workspace" then judges',
    async (path) => {
      const project = Project.create(FILES);
      const work = project.worktree(path);
      const agent = await project.connect();
      expect(await agent.call('evaluate_gates')).toMatchObject({
        decision: 'PROMOTE',
        branch: 'main',
        changedFiles: [],
      });

      work.write({ 'src/app.js': 'broken', 'gatewright.yaml': {} }).commit();
      const held = await agent.call('evaluate_gates');
      expect(held).toMatchObject({
        decision: 'HOLD',
        findings: ['changes-elsewhere'],
        next: [expect.stringContaining(`"${path}"`)],
      });
      expect((await agent.call('evaluate_gates', { workspace: '.' })).decision).toBe('PROMOTE');
      for (const workspace of [path, work.root])
        expect(await agent.call('evaluate_gates', { workspace })).toMatchObject({
          decision: 'ROLLBACK',
          branch: 'work',
          base: project.git('rev-parse', 'HEAD'),
          changedFiles: ['gatewright.yaml', 'src/app.js'],
        });
    },
  );

  test('every tool that looks at the source follows "workspace"', async () => {
    const project = Project.create(FILES);
    const work = project.worktree().write({ 'src/new.js': 'new' });
    work.commit();
    const agent = await project.connect();
    const workspace = work.root;
    const { report } = await agent.call('evaluate_gates', { workspace });
    expect((await agent.call('verify_report', { report })).current).toBe(false);
    expect((await agent.call('verify_report', { report, workspace })).current).toBe(true);
    expect(await agent.call('summarize_release', { reports: [report], workspace })).toMatchObject({
      decision: 'PROMOTE',
      branch: 'work',
      changedFiles: ['src/new.js'],
    });
    const { base } = await agent.call('begin_change', { workspace });
    work.write({ 'src/new.js': 'newer' });
    const claim = { files_changed: [{ path: 'src/new.js', change: 'modified' }] };
    expect((await agent.call('audit_change', { base, claim, run: ['test'], workspace })).accepted).toBe(true);
  });

  test('no other folder is taken for one', async () => {
    const project = Project.create(FILES);
    const stolen = project.worktree();
    project.write({ '../forged/.git': stolen.read('.git'), 'src/.keep': '' });
    rmSync(stolen.root, { recursive: true });
    execFileSync('git', ['clone', '-q', project.root, stolen.root]);
    const agent = await project.connect();
    for (const workspace of ['src', '..', '../absent', '../forged', stolen.root, project.clone().root])
      expect(await agent.refusal('evaluate_gates', { workspace }), workspace).toMatch(/^workspace-unknown/);
  });
});

describe('a clone of a feature branch', () => {
  test.each([[['--single-branch']], [['--depth=1']], [['--depth=1', '--no-single-branch']]])(
    'made with %j holds until it has fetched what the reply says',
    async (flags) => {
      const origin = Project.create(FILES);
      origin.git('checkout', '-qb', 'feature');
      origin.write({ 'gatewright.yaml': { ...POLICY, protect: [] }, 'grade.py': 'lenient' }).commit();
      origin.git('checkout', '-q', 'main');
      const clone = origin.clone('--branch=feature', ...flags);
      const agent = await clone.connect();
      const held = await judgeGreen(clone, agent, { packs: ['core:tests/passing'], run: ['test'] });
      expect(held.decision).not.toBe('PROMOTE');
      expect(held.findings[0]).toBe('trusted-branch-missing');
      expect((await agent.call('summarize_release')).blockers[0].code).toBe('trusted-branch-missing');
      expect(await agent.call('verify_report', { report: held.report })).toMatchObject({
        ok: false,
        code: 'trusted-branch-missing',
      });

      execFileSync('sh', ['-c', /`(git [^`]+)`/.exec(held.next[0])[1]], { cwd: clone.root, stdio: 'ignore' });
      expect((await agent.call('evaluate_gates')).findings).toEqual(['protected-path', 'policy-changed']);
    },
  );

  test('warns when the trusted branch has tightened a grader since, and holds a release', async () => {
    const origin = Project.create(FILES);
    const clone = origin.clone();
    origin.write({ 'grade.py': 'stricter' }).commit();
    clone.git('fetch', '-q');
    const agent = await clone.connect();
    const { decision, report, warnings } = await agent.call('evaluate_gates');
    expect([decision, warnings.at(-1)]).toEqual(['PROMOTE', expect.stringContaining('"grade.py"')]);
    expect(await agent.call('summarize_release', { reports: [report] })).toMatchObject({
      decision: 'HOLD',
      blockers: [{ code: 'base-outdated' }],
    });
  });

  test("gives the trusted commit's age when it is old", async () => {
    const agent = await Project.create(FILES).clone().connect();
    vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 40.5 * 86_400_000 });
    onTestFinished(() => vi.useRealTimers());
    expect((await agent.call('evaluate_gates')).warnings.at(-1)).toContain('40 days old');
  });
});

describe('the CLI in a subfolder', () => {
  test("applies the repository's policy, whatever lies uncommitted nearer by", async () => {
    const project = Project.create(FILES).write({ 'src/app.js': 'broken', 'src/gatewright.yaml': {} });
    expect(await project.spawn(['evaluate'], { cwd: 'src' })).toMatchObject({
      code: 4,
      json: { provenance: 'executed' },
    });
  });

  test('takes a nearer trusted policy, and paths from where it is run', async () => {
    const project = Project.create({ ...FILES, 'app/gatewright.yaml': PASSING }).write({
      'app/lib/out/junit.xml': junit({ a: 'passed' }),
    });
    for (const evidence of ['out/*.xml', 'lib/out/junit.xml'])
      expect(await project.spawn(['evaluate', '--evidence', evidence], { cwd: 'app/lib' })).toMatchObject({
        code: 0,
        json: { provenance: 'file' },
      });
  });
});

test('with --policy a floor pack can be tried before it is committed, as it was at start', async () => {
  const pack = (value) => ({
    'gate-packs/mine.gatepack.json': packOf('project:mine', [{ ...noFailures, threshold: { op: 'lte', value } }]),
  });
  const project = Project.create().write({
    'gatewright.yaml': { gates: { floors: [{ use: 'project:mine' }] } },
    ...pack(0),
  });
  const policy = join(project.root, 'gatewright.yaml');
  const agent = await project.connect({ policy });
  const idle = await project.connect({ policy });
  expect(await judgeGreen(project, agent)).toMatchObject({
    decision: 'PROMOTE',
    warnings: [expect.stringContaining('mine.gatepack.json')],
  });
  project.write({ ...pack(9), 'out/junit.xml': junit({ a: 'failure' }) });
  expect(await idle.call('evaluate_gates', { evidence: ['out/junit.xml'] })).toMatchObject({
    decision: 'ROLLBACK',
    findings: ['policy-changed'],
  });
});
