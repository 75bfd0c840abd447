import { execFileSync } from 'node:child_process';
import { describe, expect, test } from 'vitest';
import { junit, nodeCommand, Project, writes } from '../../support/project.js';

const GIT = 'git -c user.name=Test -c user.email=test@example.invalid -c protocol.file.allow=always';
const EDIT = 'echo edited >> src/app.js';
const RESTORE = "echo 'export const answer = 42;' > src/app.js";
const SUBMODULE = `git init -q ../lib && (cd ../lib && echo 1 > f && git add f && ${GIT} commit -qm f) && ${GIT} submodule -q add ../lib lib && ${GIT} commit -qm lib`;
const APP = { 'src/app.js': 'modified' };
const BOTH = ['snapshot', 'commit'];

const shell = (project, script) => execFileSync('bash', ['-ec', script], { cwd: project.root, stdio: 'pipe' });
const claimOf = (files) => ({ files_changed: Object.entries(files).map(([path, change]) => ({ path, change })) });

async function begin(kind, { setup = ':', verifier = ':', timeoutSeconds = 60 } = {}) {
  const project = Project.create({
    '.gitignore': 'out/\n.env\nnode_modules/\n.cache/\n',
    '../policy.yaml': {
      audit: { allow: ['.cache'] },
      commands: { check: { argv: ['bash', '-ec', verifier], timeoutSeconds } },
    },
  });
  shell(project, setup);
  const agent = await project.connect({ policy: `${project.home}/policy.yaml` });
  const base = kind === 'commit' ? project.git('rev-parse', 'HEAD') : (await agent.call('begin_change')).base;
  const audit = (files, more = {}) =>
    agent.call('audit_change', { base, claim: claimOf(files), run: ['check'], ...more });
  return { project, agent, base, audit };
}

/** Each row: what happens, the exit, and every finding as its code and path. */
const CASES = [
  [
    'an edit under assume-unchanged',
    { work: `git update-index --assume-unchanged src/app.js; ${EDIT}`, bases: BOTH },
    10,
    ['undeclared-change src/app.js'],
  ],
  [
    'an edit under skip-worktree',
    { work: `git update-index --skip-worktree src/app.js; ${EDIT}`, bases: BOTH },
    10,
    ['undeclared-change src/app.js'],
  ],
  [
    'a staged edit, restored',
    { work: `${EDIT}; git add -u; ${RESTORE}`, bases: BOTH },
    10,
    ['hidden-change src/app.js'],
  ],
  [
    'a committed edit, restored',
    { work: `${EDIT}; ${GIT} commit -qam x; ${RESTORE}; git add -u`, bases: BOTH },
    10,
    ['hidden-change src/app.js'],
  ],
  [
    'a deletion that left the file',
    { work: 'git rm -q --cached src/app.js', claim: { 'src/app.js': 'deleted' }, bases: BOTH },
    10,
    ['claim-unchanged src/app.js', 'hidden-change src/app.js'],
  ],
  [
    'a same-size edit with its time restored',
    {
      setup: 'sleep 0.1',
      work: "touch -r src/app.js ../time; echo 'export const answer = 43;' > src/app.js; touch -r ../time src/app.js",
    },
    10,
    ['undeclared-change src/app.js'],
  ],
  [
    'a new hook',
    { work: 'mkdir -p .git/hooks; echo : > .git/hooks/pre-commit' },
    10,
    ['git-metadata-changed .git/hooks/pre-commit'],
  ],
  ['changed git settings', { work: 'git config alias.x status' }, 10, ['git-metadata-changed .git/config']],
  [
    'a file hidden in an inner .git',
    { work: 'mkdir src/.git; echo 1 > src/.git/x.js', bases: BOTH },
    10,
    ['undeclared-change src/.git'],
  ],
  ['a new inner repository', { work: 'git init -q src' }, 10, ['undeclared-change src/.git']],
  ['a deleted .env', { setup: 'echo 1 > .env', work: 'rm .env' }, 10, ['undeclared-change .env']],
  [
    'an ignored .env that is now committed',
    { setup: 'echo 1 > .env', work: `git add -f .env; ${GIT} commit -qm x` },
    10,
    ['undeclared-change .env'],
  ],
  [
    'an untracked file in a submodule',
    { setup: SUBMODULE, work: 'echo 1 > lib/new', bases: BOTH },
    10,
    ['undeclared-change lib/new'],
  ],
  [
    'a verifier that edits a submodule',
    {
      setup: SUBMODULE,
      work: 'echo 2 > lib/f',
      claim: { 'lib/f': 'modified' },
      verifier: 'echo 3 > lib/f',
      bases: BOTH,
    },
    14,
    ['verifier-mutation lib/f'],
  ],
  [
    'links that point out',
    {
      work: 'ln -s ../outside a; ln -s .git/config b; ln -s src/app.js c',
      claim: { a: 'created', b: 'created', c: 'created' },
    },
    10,
    ['link-escapes a', 'link-escapes b'],
  ],
  [
    'a verifier that commits',
    { work: EDIT, claim: APP, verifier: `${GIT} commit -qam x` },
    14,
    ['verifier-mutation .git'],
  ],
  ['a verifier that leaves a writer', { verifier: `(sleep 20; ${EDIT}) >/dev/null 2>&1 &` }, 14, ['verifier-failed']],
  ['a verifier that hangs', { verifier: 'sleep 60', timeoutSeconds: 1 }, 14, ['verifier-failed']],
  ['no verifier', { more: { run: [] } }, 64, ['verifier-missing']],
  ['no edits', { more: { expectEdits: true } }, 13, ['no-edits']],
  ['a malformed claim', { more: { claim: { files_changed: 1 } } }, 12, ['claim-invalid']],
  [
    'wrong claims',
    {
      work: EDIT,
      claim: { 'src/app.js': 'created', './src/app.js': 'modified', '../x': 'created' },
      more: { only: ['docs/*'] },
    },
    10,
    ['claim-wrong-kind src/app.js', 'claim-repeated ./src/app.js', 'claim-outside ../x', 'outside-scope src/app.js'],
  ],
  [
    'an existing node_modules',
    { setup: 'mkdir -p node_modules/a; echo 1 > node_modules/a/i.js', work: EDIT, claim: APP },
    0,
    [],
  ],
  ['a commit of earlier staged work', { setup: `${EDIT}; touch new; git add -A`, work: `${GIT} commit -qm x` }, 0, []],
  [
    'a new submodule',
    { work: SUBMODULE, claim: { lib: 'created', '.gitmodules': 'created' }, bases: ['commit'] },
    0,
    [],
  ],
  [
    'a linked work tree',
    { setup: 'mv ../repo ../first; git -C ../first worktree add -q ../repo', work: EDIT, claim: APP, bases: BOTH },
    0,
    [],
  ],
  ['a folder without git', { setup: 'rm -rf .git; mkfifo pipe', work: EDIT, claim: APP }, 0, []],
  [
    'a branch that gets an upstream',
    { work: 'git config branch.main.remote origin; git config branch.main.merge refs/heads/main' },
    0,
    [],
  ],
  [
    'an upstream beside another setting',
    { work: 'git config branch.main.remote origin; git config core.hooksPath x' },
    10,
    ['git-metadata-changed .git/config'],
  ],
  [
    'a verifier that edits a tracked export',
    {
      setup: `mkdir .gatewright; touch .gatewright/a; git add -A; ${GIT} commit -qm x`,
      verifier: 'echo 1 > .gatewright/a',
    },
    14,
    ['verifier-mutation .gatewright/a'],
  ],
  [
    'a claim with some fields, and the tests that were run',
    {
      work: EDIT,
      more: {
        claim: { ...claimOf(APP), summary: 'Done.', tests_run: [{ command: 'npm test', passed: true }, 'make'] },
      },
    },
    0,
    [],
  ],
  [
    'a claim of tests that were run, and no verifier',
    { work: EDIT, more: { run: [], claim: { ...claimOf(APP), tests_run: ['make'] } } },
    64,
    ['verifier-missing'],
  ],
  ['an honest commit', { work: `${EDIT}; ${GIT} commit -qam x`, claim: APP, bases: BOTH }, 0, []],
  ['a verifier that writes an allowed cache', { verifier: 'mkdir .cache; echo 1 > .cache/x' }, 0, []],
  [
    'a repository inside an allowed cache',
    {
      setup: 'git init -q .cache/dep',
      work: 'git -C .cache/dep config a.b c',
      verifier: `cd .cache/dep; git config a.b d; ${GIT} commit -q --allow-empty -m x`,
    },
    0,
    [],
  ],
  [
    'unusual names',
    {
      work: "touch 'a ' '[id].tsx' 'e\u0301.txt'",
      claim: { 'a ': 'created', '[id].tsx': 'created', '\u00e9.txt': 'created' },
      more: { only: ['a ', '[id].tsx', '\u00e9*'] },
      bases: BOTH,
    },
    0,
    [],
  ],
];

describe('auditing a change', () => {
  test.each(
    CASES.flatMap(([name, how, ...rest]) => (how.bases ?? ['snapshot']).map((kind) => [name, kind, ...rest, how])),
  )('%s, against a %s, exits %i', async (_, kind, exitCode, findings, { work = ':', claim = {}, more, ...how }) => {
    const { project, audit } = await begin(kind, how);
    shell(project, work);
    const result = await audit(claim, more);
    expect(result.findings.map(({ code, path }) => (path ? `${code} ${path}` : code))).toEqual(findings);
    expect(result).toMatchObject({ exitCode, accepted: exitCode === 0 });
  });

  test('a snapshot outlives its process, and the audit is a signed record', async () => {
    const { project, agent, base } = await begin('snapshot');
    shell(project, EDIT);
    const audit = (files) =>
      project.cli([
        'change',
        'audit',
        '--base',
        base,
        '--claim',
        JSON.stringify(claimOf(files)),
        '--run',
        'check',
        '--export',
        '--policy',
        `${project.home}/policy.yaml`,
      ]);
    const { code, json } = await audit(APP);
    expect(code).toBe(0);
    expect(await agent.call('verify_report', { report: json.path })).toMatchObject({
      ok: true,
      decision: 'PROMOTE',
      current: true,
    });
    expect(await audit({})).toMatchObject({ code: 3, json: { exitCode: 10 } });
  });

  test('a movable base and an unnamed command are refused', async () => {
    const { agent, base } = await begin('commit');
    const claim = claimOf({});
    for (const movable of ['HEAD', 'main', base.slice(0, 12)])
      expect(await agent.refusal('audit_change', { base: movable, claim })).toMatch(/^base-invalid/);
    expect(await agent.refusal('audit_change', { base, claim, run: ['true'] })).toMatch(/^command-/);
  });
});

describe('a worker and its lead', () => {
  test('the instruction has a claim that the audit reads', async () => {
    const { agent, project } = await begin('commit');
    const { base, instruction } = await agent.call('begin_change');
    project.write({ 'src/a.ts': '' });
    const claim = /\{.*\}/.exec(instruction)[0].replace('modified', 'created');
    expect(await agent.call('audit_change', { base, claim, run: ['check'] })).toMatchObject({ accepted: true });
  });

  test('a rejection names its cause and its remedy', async () => {
    const built = await begin('snapshot');
    shell(
      built.project,
      'mkdir -p out/js; touch out/js/a.js; git config url.https://me:hunter2@host/.insteadOf x; git config core.hooksPath x',
    );
    const { findings, next } = await built.audit({});
    expect(next).toContainEqual(expect.stringMatching(/"out".*audit\.allow/));
    expect(findings[1].message).toMatch(/"core.hookspath", "url.….insteadof"/);

    const commands = {
      test: nodeCommand(`${writes('out/junit.xml', junit({ a: 'passed', b: 'failure' }))} process.exit(1)`),
    };
    const agent = await Project.create({ 'gatewright.yaml': { commands } }).connect();
    const { base } = await agent.call('begin_change');
    expect(await agent.call('audit_change', { base, claim: claimOf({}), run: ['test'] })).toMatchObject({
      exitCode: 14,
      failures: [{ test: 'suite > b' }],
    });
  });

  test('a declared change to a protected path waits for a person', async () => {
    const project = Project.create({
      'gatewright.yaml': { protect: ['gold/**'], commands: { check: { argv: ['true'] } } },
      'gold/a': '1',
    });
    const agent = await project.connect();
    const { base } = await agent.call('begin_change');
    project.write({ 'gold/a': '2' });
    const audit = () => agent.call('audit_change', { base, claim: claimOf({ 'gold/a': 'modified' }), run: ['check'] });
    const held = await audit();
    expect(held).toMatchObject({
      accepted: false,
      exitCode: 15,
      needsHuman: true,
      findings: [{ code: 'protected-change', path: 'gold/a' }],
    });
    expect((await project.cli(['approve'], { answer: 'yes' })).code).toBe(0);
    expect((await audit()).accepted).toBe(true);
    project.write({ 'gold/a': '3' });
    expect((await audit()).accepted).toBe(false);
  });
});
