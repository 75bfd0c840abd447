import { existsSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { keyFromFile } from '../../../src/host/keys.js';
import { trustEntry } from '../../../src/index.js';
import { signRecord } from '../../../src/integrity/signed-record.js';
import { digest } from '../../support/packs.js';
import { dataPath, junit, noData, PASSING, Project, scratch } from '../../support/project.js';

const task = (taskId, dependsOn = [], more = {}) => ({
  taskId,
  requirementIds: ['R-1'],
  dependsOn,
  verificationCommands: ['touch ran'],
  doneCriteria: ['Tests pass.'],
  ...more,
});
const PLAN = {
  featureId: 'refunds',
  requirements: [{ requirementId: 'R-1', acceptanceCriteria: 'A refund is paid once.' }],
  tasks: [task('a'), task('b', ['a']), task('c', ['b'], { notes: 'Half done.' })],
};
const done = (report, ...ids) => ids.map((taskId) => ({ taskId, report }));
const states = ({ pendingTasks }) => pendingTasks.map((one) => one.taskId + (one.previouslyVerified ? ' again' : ''));

async function sender(policy = {}) {
  const key = join(scratch(), 'key.pem');
  const signer = keyFromFile(key);
  const project = Project.create({
    'gatewright.yaml': {
      trustRoot: { keys: [trustEntry(signer, ['execution-package', 'evaluation'])] },
      commands: { lint: { argv: ['true'] } },
      ...policy,
    },
  });
  const agent = await project.connect({ key });
  const evaluate = async (status = 'passed') => {
    project.write({ 'out/junit.xml': junit({ one: status }) });
    return (await agent.call('evaluate_gates', { packs: ['core:tests/passing'], evidence: ['out/junit.xml'] })).report;
  };
  const build = (plan, more = {}) => agent.call('build_execution_package', { plan, ...more });
  const refusal = (plan, more = {}) => agent.refusal('build_execution_package', { plan, ...more });
  return { project, agent, signer, key, evaluate, build, refusal };
}

describe('handing work on', () => {
  test('a new process in another clone finds the same work, until the source changes', async () => {
    const { project, evaluate, build } = await sender();
    const plan = { ...PLAN, completed: done(await evaluate(), 'a', 'b') };
    const built = await build(plan, { export: true });
    const pendingTasks = [{ taskId: 'c', sequence: 3, blockedBy: [], ready: true }];
    expect(built).toMatchObject({
      pendingTasks,
      warnings: [expect.stringContaining('No proof is named for "a", "b"')],
      commit: project.git('rev-parse', 'HEAD'),
    });
    const bytes = project.read(built.path);
    expect(project.read((await build({ ...plan, tasks: plan.tasks.toReversed() }, { export: true })).path)).toBe(bytes);
    project.commit();

    const clone = project.clone();
    expect(await clone.spawn(['package', 'verify', built.path])).toMatchObject({
      code: 0,
      json: {
        ok: true,
        stateSource: 'derived',
        firstPendingTaskId: 'c',
        pendingTasks,
        nextTasks: [{ ...PLAN.tasks[2], requirements: PLAN.requirements }],
      },
    });
    expect(existsSync(join(clone.root, 'ran'))).toBe(false);
    expect(await clone.write({ 'src/app.js': 'edited' }).cli(['package', 'verify', built.path])).toMatchObject({
      code: 3,
      json: { code: 'package-stale', invalidations: [{ field: 'bindings.sourceState.workspace' }] },
    });
    const continued = (await clone.cli(['package', 'build', '{}', '--from', built.path])).json;
    expect(states(continued)).toEqual(['a again', 'b again', 'c']);
    expect(continued.warnings).toEqual([expect.stringContaining('uncommitted')]);

    const policy = { ...JSON.parse(project.read('gatewright.yaml')), workspaceId: 'other' };
    const foreign = await Project.create({ 'gatewright.yaml': policy, 'p.json': bytes }).cli([
      'package',
      'verify',
      'p.json',
    ]);
    expect(foreign.json.invalidations).toMatchObject([{ field: 'workspaceId' }]);
    expect(foreign.stdout).not.toMatch(new RegExp(`refunds|sourceState|${built.commit}`));
    const stranger = await Project.create({ 'p.json': bytes }).cli(['package', 'verify', 'p.json']);
    expect(stranger.json).toEqual({ ok: false, code: 'key-unknown', message: expect.any(String) });
  });

  test('only a fitting PROMOTE on this source completes a task', async () => {
    const { project, evaluate, build, refusal } = await sender();
    const [failed, report] = [await evaluate('failure'), await evaluate()];
    const one = (more) => ({ ...PLAN, tasks: [task('a', [], more)], completed: done(report, 'a') });
    for (const [plan, reason] of [
      [{ ...PLAN, completed: done(failed, 'a') }, 'ROLLBACK'],
      [{ ...PLAN, completed: done(report, 'b') }, 'depends on'],
      [{ ...PLAN, completed: done(report, 'ghost') }, 'not in the plan'],
      [{ ...PLAN, completed: done(report, 'a', 'a') }, 'twice'],
      [one({ run: ['lint'] }), 'did not run'],
      [one({ packs: ['core:coverage/lines'] }), 'did not use'],
    ])
      expect(await refusal(plan)).toMatch(new RegExp(`^package-completion-invalid: .*${reason}`));
    const finished = await build(one({ packs: ['core:tests/passing'] }));
    expect(finished.pendingTasks).toEqual([]);
    expect(await refusal({ ...PLAN, completed: done(finished.package, 'a') })).toMatch(/^record-kind-mismatch/);
    project.write({ 'src/app.js': 'edited' });
    const stale = await build(one());
    expect(states(stale)).toEqual(['a again']);
    expect(stale.warnings).toContainEqual(expect.stringContaining('Still pending: "a"'));
  });

  test("a report below today's floors completes nothing", async () => {
    const { project, key, evaluate } = await sender();
    const plan = { ...PLAN, completed: done(await evaluate(), 'a') };
    const policy = join(
      project.write({ '../strict.yaml': { gates: { floors: [{ use: 'core:coverage/lines' }] } } }).home,
      'strict.yaml',
    );
    const strict = await project.connect({ key, policy });
    expect(await strict.refusal('build_execution_package', { plan })).toMatch(/^package-completion-invalid: .*floors/);
  });

  test('continuing drops nothing, and reopens what it rewords', async () => {
    const { evaluate, build, refusal } = await sender();
    const report = await evaluate();
    const tasks = [...PLAN.tasks, task('d', ['c'], { run: ['lint'] })];
    const from = (await build({ ...PLAN, tasks, completed: done(report, 'a', 'b') })).package;
    for (const [plan, expected, warning] of [
      [{ tasks: [], requirements: [] }, ['c', 'd']],
      [{ tasks: [{ taskId: 'a', notes: 'Easy.' }, task('e')], completed: done(report, 'c') }, ['d', 'e'], 'No proof'],
      [{ tasks: [{ taskId: 'a', doneCriteria: 'Other.' }] }, ['a again', 'b again', 'c', 'd'], 'tasks differ'],
      [{ tasks: [task('e'), { taskId: 'b', dependsOn: ['e'] }] }, ['b', 'c', 'd', 'e'], 'tasks differ'],
      [
        { requirements: [{ requirementId: 'R-1', acceptanceCriteria: 'Paid in a day.' }] },
        ['a again', 'b again', 'c', 'd'],
        'requirements differ',
      ],
    ]) {
      const next = await build(plan, { from });
      expect(states(next)).toEqual(expected);
      expect(next.warnings).toEqual(warning ? [expect.stringContaining(warning)] : []);
    }
    expect(await refusal({ tasks: [{ taskId: 'd', run: [] }], completed: done(report, 'c', 'd') }, { from })).toContain(
      'did not run',
    );
    expect(await refusal({ featureId: 'other' }, { from })).toMatch(/^package-invalid/);
  });

  test('a trusted signer cannot complete a task without its report', async () => {
    const { agent, signer, project, evaluate, build } = await sender();
    const { path } = await build({ ...PLAN, completed: done(await evaluate(), 'a') }, { export: true });
    const { predicate } = JSON.parse(Buffer.from(JSON.parse(project.read(path)).payload, 'base64').toString());
    const forged = signRecord('execution-package', { ...predicate, reports: [] }, signer).envelope;
    expect((await agent.call('verify_execution_package', { package: forged })).code).toBe('package-completion-invalid');
  });

  test('neither a badly signed copy nor a second signer blocks a package', async () => {
    const { project, agent, build } = await sender();
    const builds = await Promise.all([1, 2, 3].map(() => build(PLAN, { export: true })));
    expect(new Set(builds.map((one) => one.package)).size).toBe(1);
    const [{ path, uri, package: digest }] = builds;
    const good = JSON.parse(project.read(path));
    const bad = { ...good, signatures: [{ ...good.signatures[0], sig: Buffer.alloc(64).toString('base64') }] };
    const second = await project.connect();
    const verify = (given) => second.call('verify_execution_package', { package: given });
    expect((await verify(bad)).code).toBe('signature-invalid');
    expect((await second.call('build_execution_package', { plan: PLAN })).package).toBe(digest);
    for (const given of [good, digest, uri]) expect((await verify(given)).ok).toBe(true);
    expect((await agent.client.readResource({ uri })).contents[0].text).toContain('Half done.');
  });

  test('a stored package that has drifted is refused, and is not overwritten', async () => {
    const { project, agent, build } = await sender();
    const [first, second] = [await build(PLAN), await build({ ...PLAN, packageVersion: 2 }, { export: true })];
    const name = readdirSync(project.state, { recursive: true }).find((path) =>
      path.includes(first.package.slice(-40)),
    );
    const file = join(project.state, name);
    expect(statSync(file).mode & 0o077).toBe(0);
    writeFileSync(file, project.read(second.path));
    const answer = async (tool, args) => (await agent.raw(tool, args)).content[0].text;
    expect(await answer('verify_execution_package', { package: first.package })).toContain('store-corrupt');
    await answer('build_execution_package', { plan: PLAN });
    expect(readFileSync(file, 'utf8')).toBe(project.read(second.path));
    expect(await answer('verify_execution_package', { package: 'sha256:../../../x' })).toMatch(
      /path-outside-root|file-not-found/,
    );
  });

  test('the id is the same in a later process with another locale', async () => {
    const { project, build } = await sender();
    const plan = {
      ...PLAN,
      tasks: ['aa', 'Z', 'ch', 'h'].map((name) => task(name)),
      projectIds: ['aa', 'Z', 'ch', 'h'],
    };
    const { package: digest } = await build(plan);
    const env = { LC_ALL: 'da_DK.UTF-8', TZ: 'Asia/Tokyo' };
    expect((await project.spawn(['package', 'build', JSON.stringify(plan)], { env })).json.package).toBe(digest);
  });

  test('a file that the policy binds invalidates its own field', async () => {
    const { project, agent, build } = await sender({ packages: { bindings: { skillLock: ['out/skills.lock'] } } });
    project.write({ 'out/skills.lock': '1' });
    const built = await build(PLAN);
    project.write({ 'out/skills.lock': '2' });
    expect((await agent.call('verify_execution_package', { package: built.package })).invalidations).toMatchObject([
      { field: 'bindings.skillLockDigest' },
    ]);
  });

  test('a large plan gets a short reply that still has a task to start', async () => {
    const { agent, build } = await sender();
    const tasks = Array.from({ length: 500 }, (_, at) =>
      task(`T-${at}`, [], at ? {} : { notes: 'word '.repeat(3000) }),
    );
    const built = await build({ ...PLAN, tasks });
    const result = await agent.call('verify_execution_package', { package: built.package });
    expect(result).toMatchObject({ ok: true, pendingCount: 500, firstPendingTaskId: 'T-0' });
    expect(result.nextTasks[0]).toMatchObject({ taskId: 'T-0', verificationCommands: ['touch ran'] });
  });

  test.skipIf(noData).each(['basic', 'v2-branch'])(
    "the original's %s package verifies under the policy's keys",
    async (name) => {
      const read = (path) => JSON.parse(readFileSync(dataPath('execution-package', path), 'utf8'));
      const files = read('cases.json').find((one) => one.name === `${name}/valid`);
      const trustRoot = read(files.trustRoot);
      const currentState = read(files.currentState);
      const verify = async (dates) => {
        const keys = trustRoot.keys.map((key) => ({ ...key, validFrom: undefined, validUntil: undefined, ...dates }));
        const agent = await Project.create({ 'gatewright.yaml': { trustRoot: { ...trustRoot, keys } } }).connect();
        return agent.call('verify_execution_package', {
          package: read(files.package),
          currentState: { ...currentState, evaluatedAt: '2000-01-01T00:00:00.000Z' },
        });
      };
      expect(await verify({})).toMatchObject({
        ok: true,
        stateSource: 'asserted',
        pendingTasks: files.expected.pendingTasks,
      });
      expect((await verify({ validUntil: '2001-01-01T00:00:00.000Z' })).code).toBe('key-expired');
    },
  );
});

describe('exports and plans', () => {
  test('an export overwrites nothing, follows no link, and knows its own bytes', async () => {
    const { project, build, refusal } = await sender();
    const { path, exportOutcome } = await build(PLAN, { export: true });
    expect([exportOutcome, (await build(PLAN, { export: true })).exportOutcome]).toEqual([
      'published',
      'already-published',
    ]);
    const bytes = project.read(path);
    const second = await (await project.connect()).call('build_execution_package', { plan: PLAN, export: true });
    expect([second.path === path, project.read(path)]).toEqual([false, bytes]);
    project.write({ [path]: 'other' });
    expect([await refusal(PLAN, { export: true }), project.read(path)]).toEqual([
      expect.stringMatching(/^export-conflict/),
      'other',
    ]);
    project.write({ [path]: null });
    symlinkSync(join(project.home, 'target'), join(project.root, path));
    expect(await refusal(PLAN, { export: true })).toMatch(/^path-outside-root/);
    expect(existsSync(join(project.home, 'target'))).toBe(false);
  });

  test('an absolute component is refused, and a criterion that says nothing gets a warning', async () => {
    const { build, refusal } = await sender();
    for (const ref of ['/srv/app', 'D:\\app', '~/app'])
      expect(await refusal({ ...PLAN, tasks: [task('a', [], { componentRefs: [ref] })] })).toMatch(
        /^package-local-path/,
      );
    for (const acceptanceCriteria of ['It works', 'Everything works as expected.', 'The code is clean and fast!'])
      expect((await build({ ...PLAN, requirements: [{ requirementId: 'R-1', acceptanceCriteria }] })).warnings).toEqual(
        [expect.stringContaining('Nothing could check')],
      );
  });
});

describe('terms', () => {
  const budgets = { maximumCostUsd: 5, maximumTokens: 1000, maximumDurationMs: 1000 };
  const gates = [
    { gateId: 'style', command: 'true', evidenceRequired: true },
    { gateId: 'by-hand', command: 'make e2e', evidenceRequired: true },
    { gateId: 'optional', command: 'make fuzz', evidenceRequired: false },
  ];
  const terms = {
    budgets,
    gates,
    approvalRequirements: ['security'],
    dataPolicies: [{ artifactId: 'pii', digest: digest(1) }],
  };

  test('are told to the next agent, and hold a release until each is met', async () => {
    const { project, agent, evaluate, build } = await sender();
    const { package: built } = await build({ ...PLAN, ...terms, completed: done(await evaluate(), 'a', 'b', 'c') });
    expect(await agent.call('verify_execution_package', { package: built })).toMatchObject({
      terms: { budgets, approvalRequirements: ['security'], gates: expect.arrayContaining(gates) },
      next: expect.arrayContaining([expect.stringContaining('{"run":["lint"]}')]),
    });
    const release = (reports) => agent.call('summarize_release', { package: built, reports });
    const held = await release();
    expect(held.blockers).toMatchObject([
      { code: 'gate-unproven', remedy: expect.stringContaining('Ask a person') },
      { code: 'gate-unproven', remedy: expect.stringContaining('{"run":["lint"]}') },
      { code: 'approval-required' },
    ]);
    await project.cli(['approve'], { answer: 'yes' });
    expect((await release()).blockers).toMatchObject([{ message: expect.stringContaining('"style"') }]);
    const linted = await agent.call('evaluate_gates', {
      packs: ['core:tests/passing'],
      evidence: ['out/junit.xml'],
      run: ['lint'],
    });
    expect(await release([linted.report])).toMatchObject({
      decision: 'PROMOTE',
      markdown: expect.stringMatching(/Approved by .*"security"/),
    });
  });

  test('are dropped or raised only in the open, and with a person', async () => {
    const { project, agent, evaluate, build } = await sender();
    const from = (await build({ ...PLAN, ...terms, completed: done(await evaluate(), 'a', 'b', 'c') })).package;
    expect(
      (
        await build(
          { budgets: { ...budgets, maximumTokens: 9 }, approvalRequirements: ['security', 'legal'] },
          { from },
        )
      ).needsHuman,
    ).toBe(false);
    const looser = await build(
      { gates: [], approvalRequirements: [], dataPolicies: [], budgets: { ...budgets, maximumCostUsd: 50 } },
      { from },
    );
    expect(looser.needsHuman).toBe(true);
    expect(looser.next[0]).toMatch(
      /"security" is dropped.*maximumCostUsd goes from 5 to 50.*"pii" is dropped.*"style" is dropped/,
    );
    expect((await build(PLAN)).needsHuman).toBe(true);
    const later = await build({}, { from: looser.package });
    const release = () => agent.call('summarize_release', { package: later.package });
    expect(await release()).toMatchObject({
      decision: 'HOLD',
      needsHuman: true,
      blockers: [{ code: 'terms-loosened' }],
    });
    await project.cli(['approve'], { answer: 'yes' });
    expect((await release()).decision).toBe('PROMOTE');
  });
});

describe('a package that has aged', () => {
  test('is not made stale by a new key, on the trusted branch or in the checkout', async () => {
    const project = Project.create({ 'gatewright.yaml': PASSING });
    const clone = project.clone();
    const agent = await clone.connect();
    const built = await agent.call('build_execution_package', { plan: PLAN });
    const verify = () => agent.call('verify_execution_package', { package: built.package });
    const trustRoot = { keys: [trustEntry(keyFromFile(join(scratch(), 'key.pem')), ['release'])] };
    project.write({ 'gatewright.yaml': { ...PASSING, trustRoot } }).commit();
    clone.git('fetch');
    expect((await verify()).ok).toBe(true);
    clone.git('pull', '--ff-only');
    expect((await verify()).ok).toBe(true);
    project.write({ 'gatewright.yaml': { ...PASSING, trustRoot, protect: ['gold'] } }).commit();
    clone.git('pull', '--ff-only');
    expect(await verify()).toMatchObject({ code: 'package-stale', changedFiles: ['gatewright.yaml'] });
  });

  test('lists what changed, and one call carries it forward', async () => {
    const { project, agent, evaluate, build } = await sender();
    await build({ ...PLAN, completed: done(await evaluate(), 'a', 'b') });
    project.write({ 'src/merged.js': '' }).commit();
    const stale = await agent.call('verify_execution_package', { featureId: 'refunds' });
    expect(stale).toMatchObject({ ok: false, changedFiles: ['src/merged.js'], next: [expect.any(String)] });
    await evaluate();
    expect(states(await agent.call('build_execution_package', JSON.parse(/\{.*\}/.exec(stale.next[0])[0])))).toEqual([
      'c',
    ]);
    expect((await agent.call('verify_execution_package', { featureId: 'refunds' })).ok).toBe(true);
    expect(await agent.refusal('verify_execution_package', { featureId: 'refund' })).toMatch(
      /^record-not-found.*"refunds"/,
    );
  });
});

test('an old package does not release what a newer one holds, and a fresh plan drops no check unseen', async () => {
  const { agent, evaluate, build } = await sender();
  const report = await evaluate();
  const first = await build({ ...PLAN, completed: done(report, 'a', 'b', 'c') });
  const blockers = async () =>
    (await agent.call('summarize_release', { package: first.package })).blockers.map(({ code }) => code);
  expect(await blockers()).toEqual([]);
  await build({ tasks: [task('d', [], { run: ['lint'] })] }, { from: first.package });
  expect(await blockers()).toEqual(['package-superseded']);
  expect((await build({ ...PLAN, completed: done(report, 'a') })).next[0]).toContain('is dropped');
});
