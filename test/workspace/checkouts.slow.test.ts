import { execFileSync } from 'node:child_process';
import { chmodSync, readdirSync, readFileSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { judgeGreen, junit, nodeCommand, PASSING, Project } from '../support/project.js';

const guarding = (protect, files = {}, more = {}) =>
  Project.create({ 'gatewright.yaml': { ...PASSING, protect, ...more }, ...files });
const decisionOn = async (project) => (await judgeGreen(project, await project.connect())).decision;

async function releaseOf(project) {
  const agent = await project.connect();
  const { report } = await judgeGreen(project, agent);
  const { decision, blockers } = await agent.call('summarize_release', { reports: [report] });
  return [decision, ...blockers.map(({ code }) => code)];
}

describe('what the source state holds', () => {
  test('audit.allow takes out caches, and never a tracked file', async () => {
    const project = guarding(
      [],
      { 'src/target/a.js': 'a' },
      { audit: { allow: ['**/target'] }, commands: { check: nodeCommand('', []) } },
    );
    const agent = await project.connect();
    const { report } = await judgeGreen(project, agent);
    const { base } = await agent.call('begin_change');
    const state = async () => [
      (await agent.call('verify_report', { report })).current,
      (await agent.call('audit_change', { base, claim: { files_changed: [] }, run: ['check'] })).accepted,
    ];
    project.write({ 'target/built': 'x' });
    expect(await state()).toEqual([true, true]);
    project.write({ 'src/target/a.js': 'b' });
    expect(await state()).toEqual([false, false]);
    project.git('rm', '-qf', '--cached', 'src/target/a.js');
    expect(await state()).toEqual([false, false]);
  });

  test.each([
    ['was never checked out', [], { 'lib/grade.py': 'lenient' }],
    ['has a .git that is no repository', [], { 'lib/grade.py': 'lenient', 'lib/.git/HEAD': '' }],
    ['ignores it', ['submodule', 'update', '--init'], { 'lib/out/grade.py': 'lenient' }],
  ])('a protected file in a submodule that %s is seen', async (_, setUp, files) => {
    const origin = guarding(['lib/**/grade.py']);
    origin.git(
      '-c',
      'protocol.file.allow=always',
      'submodule',
      'add',
      '-q',
      Project.create({ 'grade.py': 'strict' }).root,
      'lib',
    );
    origin.commit();
    const clone = origin.clone();
    if (setUp.length > 0) clone.git('-c', 'protocol.file.allow=always', ...setUp);
    expect(await releaseOf(clone)).toEqual(['PROMOTE']);
    expect(await decisionOn(clone.write(files))).toBe('ROLLBACK');
  });

  test.runIf(process.platform === 'linux')('a name that is not UTF-8 is a file like any other', async () => {
    const project = guarding(['gold'], { 'gold/a': 'a' }, { commands: { check: nodeCommand('', []) } });
    const put = (name, text) => writeFileSync(Buffer.from(`${project.root}/${name}`, 'latin1'), text);
    put('gold/caf\xe9', 'one');
    put('src/\xff.js', 'one');
    project.commit();
    expect(await releaseOf(project)).toEqual(['PROMOTE']);
    const agent = await project.connect();
    const { report } = await judgeGreen(project, agent);
    const { base } = await agent.call('begin_change');
    put('src/\xff.js', 'two');
    expect((await agent.call('verify_report', { report })).current).toBe(false);
    expect(
      (await agent.call('audit_change', { base, claim: { files_changed: [] }, run: ['check'] })).findings,
    ).toMatchObject([{ code: 'undeclared-change' }]);
    put('gold/caf\xe8', 'one');
    expect((await judgeGreen(project, agent)).decision).toBe('ROLLBACK');
  });

  test('an edit whose size and modification time were restored is seen by the next process', async () => {
    const project = guarding(['gold'], { 'gold/a': 'one' });
    const path = join(project.root, 'gold/a');
    utimesSync(path, 1000, 1000);
    await pause(60);
    expect(await decisionOn(project)).toBe('PROMOTE');
    const [cache] = readdirSync(join(project.state, 'cache/files')).map((name) =>
      join(project.state, 'cache/files', name),
    );
    const saved = readFileSync(cache, 'latin1');
    const id = project.git('rev-parse', 'HEAD:gold/a');
    expect(saved).toContain(id);
    writeFileSync(cache, saved.replace(id, '0'.repeat(40)), 'latin1');
    expect(await decisionOn(project)).toBe('PROMOTE');
    project.write({ 'gold/a': 'two' });
    utimesSync(path, 1000, 1000);
    expect(await decisionOn(project)).toBe('ROLLBACK');
  });
});

describe('a result file is stale after', () => {
  test.each([
    ['a pull', { 'src/app.js': 'newer' }, (clone) => clone.git('pull', '-q')],
    ['a pull that only deletes', { 'src/deep/b.js': null }, (clone) => clone.git('pull', '-q')],
    ['a revert to the base', {}, (clone) => clone.git('checkout', '-q', 'src/own.js')],
    [
      'a commit that is pushed',
      {},
      (clone) =>
        clone.write({ 'src/new.js': 'x' }).commit() && clone.git('update-ref', 'refs/remotes/origin/main', 'HEAD'),
    ],
  ])('%s', async (_, upstream, act) => {
    const origin = guarding([], { 'src/own.js': 'a', 'src/deep/b.js': 'b', 'src/deep/c.js': 'c' });
    const clone = origin.clone().write({ 'src/own.js': 'edited' });
    origin.write(upstream).commit();
    const agent = await clone.connect();
    expect((await judgeGreen(clone, agent)).decision).toBe('PROMOTE');
    await pause(20);
    act(clone);
    expect((await agent.call('evaluate_gates', { evidence: ['out/junit.xml'] })).findings).toEqual(['stale-results']);
  });

  test('no commit of what it had already tested', async () => {
    const project = guarding([], { 'src/old.js': 'a' }).write({ 'src/old.js': null, 'src/new.js': 'a' });
    await pause(20);
    await decisionOn(project);
    await pause(20);
    project.commit();
    expect((await project.cli(['evaluate', '--evidence', 'out/junit.xml'])).code).toBe(0);
  });
});

describe('patterns', () => {
  test.each([
    ['app/(admin)/**', 'app/(admin)/page.tsx'],
    ['app/(admin)/*/[...slug]/*.tsx', 'app/(admin)/x/[...slug]/page.tsx'],
    ['gold/s-{1..12}.txt', 'gold/s-11.txt'],
    ['gold/s-{01..12}.txt', 'gold/s-09.txt'],
    ['gold/@(a|b).txt', 'gold/b.txt'],
  ])('%s protects %s', async (pattern, path) => {
    const project = guarding([pattern], { [path]: 'one' }).write({ 'gold/s-13.txt': 'free' });
    expect(await decisionOn(project)).toBe('PROMOTE');
    expect(await decisionOn(project.write({ [path]: 'two' }))).toBe('ROLLBACK');
  });

  test('a range finds every shard', async () => {
    const shards = Array.from({ length: 12 }, (_, at) => [
      `out/s-${at + 1}.xml`,
      junit({ [at]: at === 10 ? 'failure' : 'passed' }),
    ]);
    const agent = await guarding([]).write(Object.fromEntries(shards)).connect();
    expect((await agent.call('evaluate_gates', { evidence: ['out/s-{1..12}.xml'] })).gates[0]).toMatchObject({
      n: 12,
      events: 1,
    });
  });

  test('follow core.ignorecase, and validate warns of those that match nothing or only in another case', async () => {
    const project = guarding(['Evals/Gold/**', 'absent.py', 'src'], { 'evals/gold/a.txt': 'one' }).write({
      'evals/gold/out/new.txt': 'two',
    });
    expect((await project.cli(['validate', 'gatewright.yaml'])).json.warnings).toEqual([
      expect.stringMatching(/Evals.*another letter case/),
      expect.stringMatching(/absent.py.*matches nothing/),
      expect.stringContaining('core:tests/base-tests'),
    ]);
    project.git('config', 'core.ignorecase', 'false');
    expect(await decisionOn(project)).toBe('PROMOTE');
    project.git('config', 'core.ignorecase', 'true');
    expect(await decisionOn(project)).toBe('ROLLBACK');
  });

  test('pass over caches, dependencies and nested worktrees, unless they name them or git tracks the file', async () => {
    const files = { '.gitignore': 'out\nnode_modules\n__pycache__\nvenv\ntrees\n', 'gold/conftest.py': 'a' };
    const made = {
      'gold/__pycache__/a.pyc': 'x',
      'node_modules/a/conftest.py': 'x',
      'venv/pyvenv.cfg': '',
      'venv/bin/conftest.py': 'x',
    };
    const project = guarding(['gold', '**/conftest.py'], files).write(made);
    project.worktree('trees/work');
    expect(await decisionOn(project)).toBe('PROMOTE');
    project.git('add', '-f', 'node_modules/a/conftest.py');
    expect(await decisionOn(project)).toBe('ROLLBACK');
    expect(await decisionOn(guarding(['**/node_modules/a/**'], files).write(made))).toBe('ROLLBACK');
  });
});

describe('a checkout that git calls clean', () => {
  function checkedOut(...settings) {
    const origin = guarding(['gold'], {
      'gold/a.txt': 'one\n$Id$\n',
      'gold/b.dat': 'one\n',
      '.gitattributes': '*.txt ident\n*.dat filter=upper\n',
    });
    symlinkSync('a.txt', join(origin.root, 'gold/link'));
    origin.commit();
    return origin.clone(...settings.flatMap((setting) => ['-c', setting]));
  }

  test.each(['core.autocrlf=yes', 'core.autocrlf=on', 'core.autocrlf=1', 'core.symlinks=false', 'core.symlinks=true'])(
    'is released with ident and %s, and an edit is still seen',
    async (setting) => {
      const clone = checkedOut(setting);
      expect([clone.git('status', '--porcelain'), clone.read('gold/a.txt')]).toEqual([
        '',
        expect.stringContaining('$Id: '),
      ]);
      expect(await releaseOf(clone)).toEqual(['PROMOTE']);
      expect(await decisionOn(clone.write({ 'gold/link': 'b.dat' }))).toBe('ROLLBACK');
    },
  );

  test('is released when sparse, with a warning', async () => {
    const clone = checkedOut();
    clone.git('sparse-checkout', 'set', 'src');
    expect(await releaseOf(clone)).toEqual(['PROMOTE']);
    expect((await judgeGreen(clone, await clone.connect())).warnings).toEqual([expect.stringContaining('sparse')]);
    expect(await decisionOn(clone.write({ 'gold/a.txt': 'other' }))).toBe('ROLLBACK');
  });

  test('only by a clean filter holds with that cause, until a person approves', async () => {
    const clone = checkedOut('filter.upper.smudge=tr a-z A-Z', 'filter.upper.clean=tr A-Z a-z');
    const held = await judgeGreen(clone, await clone.connect());
    expect(held).toMatchObject({
      decision: 'HOLD',
      findings: ['needs-filter'],
      warnings: [expect.stringContaining('"upper"')],
    });
    expect(await releaseOf(clone)).toEqual(['HOLD', 'evaluation-not-promoted', 'needs-filter']);
    await clone.cli(['approve', held.report], { answer: 'y' });
    expect(await releaseOf(clone)).toEqual(['PROMOTE']);
    expect(await decisionOn(clone.write({ 'gold/b.dat': 'ANOTHER\n' }))).toBe('ROLLBACK');
  });
});

test('an unreadable ignored folder stops nothing, and an unreadable tracked one is named', async () => {
  const project = guarding(['**/conftest.py'])
    .write({ 'out/db/data': 'x' })
    .write({ 'out/junit.xml': junit({ a: 'passed' }) });
  const user = process.getuid() === 0 ? { uid: 65534, gid: 65534 } : {};
  if (user.uid) execFileSync('chown', ['-R', '65534', project.home]);
  const asUser = (...args) => project.spawn(args, { user, env: { HOME: project.home } });
  async function whileUnreadable(folder, work) {
    chmodSync(join(project.root, folder), 0);
    await work().finally(() => chmodSync(join(project.root, folder), 0o755));
  }
  project.write({ 'out/junit.xml': junit({ a: 'passed' }) });
  await whileUnreadable('out/db', async () => {
    expect(await asUser('evaluate', '--evidence', 'out/**/*.xml')).toMatchObject({
      code: 0,
      json: { warnings: [expect.stringContaining('"out/db"')] },
    });
    expect((await asUser('change', 'begin')).code).toBe(0);
  });
  await whileUnreadable('src', async () => expect((await asUser('evaluate')).stderr).toMatch(/^path-unreadable: "src/));
});

test('an approval of a missing test clears nothing against another baseline', async () => {
  const project = guarding(
    [],
    { 'old.xml': junit({ a: 'passed', b: 'passed' }) },
    { evidence: { tests: { baseline: ['old.xml'] } } },
  );
  const { report } = await judgeGreen(project, await project.connect());
  await project.cli(['approve', report], { answer: 'y' });
  expect(await decisionOn(project)).toBe('PROMOTE');
  project.write({ 'old.xml': `${junit({ b: 'passed', a: 'passed' })}\n` }).commit();
  expect(await decisionOn(project)).toBe('HOLD');
});
