import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { evalRows, judgeGreen, junit, Project } from '../../support/project.js';

const POLICY = {
  gates: { floors: [{ use: 'core:tests/passing' }] },
  protect: ['gold/**'],
  commands: { check: { argv: [process.execPath, '-e', '0'] } },
};
const EDIT = { 'src/app.js': 'export const answer = 43;\n' };
const codes = ({ blockers }) => blockers.map(({ code }) => code);

async function bench() {
  const project = Project.create({ 'gatewright.yaml': POLICY, 'gold/labels.txt': 'a\n' });
  const base = project.git('rev-parse', 'HEAD');
  const agent = await project.connect({ trustedRef: base });
  const evaluate = async (status = 'passed', args = {}) => {
    project.write({ 'out/junit.xml': junit({ one: 'passed', two: status }) });
    return (await agent.call('evaluate_gates', { evidence: ['out/junit.xml'], ...args })).report;
  };
  const release = (args) => agent.call('summarize_release', args);
  return { project, base, agent, evaluate, release };
}

describe('summarize_release', () => {
  test('reports alone give a signed record and Markdown whose command verifies it', async () => {
    const { project, agent, evaluate, release } = await bench();
    const report = await evaluate();
    const result = await release({ reports: [report, report], export: true });
    expect(result).toMatchObject({ decision: 'PROMOTE', blockers: [] });
    for (const part of ['## Gatewright: PROMOTE', 'Provenance: file', report]) expect(result.markdown).toContain(part);
    const command = result.markdown.match(/`gatewright (verify \S+)`/)[1].split(' ');
    expect(await project.cli(command)).toMatchObject({ code: 0, json: { ok: true, kind: 'release', current: true } });
    const envelope = JSON.parse(project.read(result.path));
    envelope.payload = Buffer.from(
      `${Buffer.from(envelope.payload, 'base64')}`.replace('"dirty":false', '"dirty":true'),
    ).toString('base64');
    expect((await agent.call('verify_report', { report: envelope })).ok).toBe(false);
    expect(await agent.refusal('summarize_release', { reports: [report], audit: report })).toMatch(
      /^record-kind-mismatch/,
    );
  });

  test('it holds with no evaluation, on a dirty tree, and on evidence for another source', async () => {
    const { project, evaluate, release } = await bench();
    expect(await release({})).toMatchObject({ decision: 'HOLD', blockers: [{ code: 'floors-not-covered' }] });
    const before = await evaluate();
    project.write(EDIT);
    const after = await evaluate();
    const dirty = await release({ reports: [after] });
    expect(dirty).toMatchObject({ decision: 'HOLD', blockers: [{ code: 'dirty-tree' }] });
    expect(dirty.markdown).toContain('Commit them');
    project.commit();
    expect((await release({ reports: [after] })).decision).toBe('PROMOTE');
    expect(codes(await release({ reports: [before] }))).toEqual(['other-source', 'floors-not-covered']);
    expect((await release({ reports: [before, after] })).decision).toBe('HOLD');
  });

  test('a failure cannot be left out until a person approves, and is never upgraded', async () => {
    const { project, agent, evaluate, release } = await bench();
    const [failed, passed] = [await evaluate('failure'), await evaluate()];
    const held = await release({ reports: [passed] });
    expect(held).toMatchObject({ decision: 'HOLD', needsHuman: true, blockers: [{ code: 'failure-left-out' }] });
    expect((await project.cli(['approve', held.release], { answer: 'yes' })).code).toBe(0);
    expect(await release({ reports: [passed] })).toMatchObject({
      decision: 'PROMOTE',
      markdown: expect.stringContaining('Approved by'),
    });
    const both = await release({ reports: [passed, failed] });
    expect(both.decision).toBe('ROLLBACK');
    expect(await agent.call('verify_report', { report: both.release })).toMatchObject({
      ok: true,
      decision: 'ROLLBACK',
    });
    await evaluate('error');
    expect(codes(await release({ reports: [passed] }))).toEqual(['failure-left-out']);
  });

  test('an evaluation made without the floors does not cover them', async () => {
    const { project, release } = await bench();
    project.write({ 'out/evals.jsonl': evalRows(50, 50), '../lax.yaml': {} });
    const lax = await project.connect({ policy: `${project.home}/lax.yaml` });
    const { report, decision } = await lax.call('evaluate_gates', {
      packs: ['core:evals/pass-rate'],
      evidence: ['out/evals.jsonl'],
    });
    expect(decision).toBe('PROMOTE');
    expect(await release({ reports: [report] })).toMatchObject({
      decision: 'HOLD',
      blockers: [{ code: 'floors-not-covered' }],
    });
  });

  test('a report under an untrusted key blocks', async () => {
    const { project, evaluate, release } = await bench();
    const other = project.clone().write({ 'out/junit.xml': junit({ one: 'passed' }) });
    const { path } = await (await other.connect()).call('evaluate_gates', {
      evidence: ['out/junit.xml'],
      export: true,
    });
    project.write({ 'out/foreign.json': other.read(path) });
    expect(await release({ reports: [await evaluate(), 'out/foreign.json'] })).toMatchObject({
      decision: 'HOLD',
      blockers: [{ code: 'not-verified' }],
    });
  });

  test('an audit counts only if it is accepted and starts from the base or a clean snapshot of it', async () => {
    const { project, base, agent, evaluate, release } = await bench();
    const snapshot = async () => (await agent.call('begin_change')).base;
    const clean = await snapshot();
    project.write({ 'src/hidden.js': '1\n' });
    const dirty = await snapshot();
    const later = project.commit();
    project.write(EDIT).commit();
    const audits = [];
    const app = { path: 'src/app.js', change: 'modified' };
    const whole = [app, { path: 'src/hidden.js', change: 'created' }];
    for (const [from, files_changed, expected] of [
      [base, whole, []],
      [clean, whole, []],
      [dirty, whole, ['audit-not-from-base']],
      [later, [app], ['audit-not-from-base']],
      [base, [app], ['audit-rejected']],
    ]) {
      const { audit } = await agent.call('audit_change', { base: from, claim: { files_changed }, run: ['check'] });
      audits.push([audit, expected]);
    }
    const reports = [await evaluate()];
    for (const [audit, expected] of audits) expect(codes(await release({ reports, audit }))).toEqual(expected);
  });

  test('a package counts only with no pending task', async () => {
    const { agent, evaluate, release } = await bench();
    const report = await evaluate();
    const plan = {
      featureId: 'answer',
      requirements: [{ requirementId: 'R1', acceptanceCriteria: ['It answers.'] }],
      tasks: [{ taskId: 'T1', requirementIds: ['R1'] }],
    };
    for (const [completed, expected] of [
      [[], ['tasks-pending']],
      [[{ taskId: 'T1', report }], []],
    ]) {
      const built = await agent.call('build_execution_package', { plan: { ...plan, completed } });
      const result = await release({ reports: [report], package: built.package });
      expect(codes(result)).toEqual(expected);
      expect((await agent.call('verify_report', { report: result.release })).ok).toBe(true);
    }
  });

  test('a protected path edited after the evaluation rolls back', async () => {
    const { project, evaluate, release } = await bench();
    const report = await evaluate();
    project.write({ 'gold/labels.txt': 'b\n' }).commit();
    expect(await release({ reports: [report] })).toMatchObject({ decision: 'ROLLBACK', needsHuman: true });
  });
});

describe('a release afterwards', () => {
  test('an audit from an ancestor of the base counts', async () => {
    const project = Project.create({ 'gatewright.yaml': POLICY });
    const tagged = project.git('rev-parse', 'HEAD');
    project.write(EDIT).commit();
    project.git('tag', 'v2.0.0');
    const agent = await project.connect();
    const { audit } = await agent.call('audit_change', {
      base: tagged,
      claim: { files_changed: [{ path: 'src/app.js', change: 'modified' }] },
      run: ['check'],
    });
    const { report } = await judgeGreen(project, agent);
    const released = await agent.call('summarize_release', { reports: [report], audit });
    expect(released).toMatchObject({
      decision: 'PROMOTE',
      markdown: expect.stringMatching(/v2\.0\.0[\s\S]*The claim was true: 1 file changed/),
    });
  });

  test('is genuine and met the policy of its time, though a floor was added since', async () => {
    const project = Project.create({ 'gatewright.yaml': POLICY });
    const agent = await project.connect();
    const { path } = await agent.call('summarize_release', {
      reports: [(await judgeGreen(project, agent)).report],
      export: true,
    });
    project.write({ '../downloaded.json': project.read(path), [path]: null });
    const downloaded = join(project.home, 'downloaded.json');
    expect(await agent.refusal('verify_report', { report: downloaded })).toMatch(/^path-outside-root/);
    const verify = (...flags) => project.cli(['verify', downloaded, ...flags]);
    expect(await verify('--require-current')).toMatchObject({
      code: 0,
      json: { genuine: true, metPolicyThen: true, meetsPolicyToday: true },
    });
    project.write(EDIT).commit();
    expect([(await verify()).code, (await verify('--require-current')).code]).toEqual([0, 3]);
    project.write({ 'gatewright.yaml': { ...POLICY, gates: { floors: [{ use: 'core:coverage/lines' }] } } }).commit();
    expect((await verify()).json).toMatchObject({
      ok: false,
      code: 'floors-not-met',
      genuine: true,
      metPolicyThen: true,
      meetsPolicyToday: false,
    });

    project.write({ '../lax.yaml': POLICY });
    const lax = await judgeGreen(project, await project.connect({ policy: join(project.home, 'lax.yaml') }));
    expect((await project.cli(['verify', lax.report])).json).toMatchObject({ genuine: true, metPolicyThen: false });
    const envelope = JSON.parse(project.read('../downloaded.json'));
    envelope.signatures[0].sig = Buffer.alloc(64).toString('base64');
    project.write({ '../downloaded.json': envelope });
    expect((await verify()).json).toMatchObject({ ok: false, genuine: false });
  });

  test("every kind of record has a page, in which users' text stays text", async () => {
    const { project, base, agent, evaluate, release } = await bench();
    const hostile = '<img src=x> | [a](b) @team';
    const report = await evaluate();
    const plan = {
      featureId: 'f',
      requirements: [{ requirementId: 'R1', acceptanceCriteria: hostile }],
      tasks: [{ taskId: 'T1', requirementIds: ['R1'] }],
      completed: [{ taskId: 'T1', report }],
    };
    const built = await agent.call('build_execution_package', { plan });
    const released = await release({ package: built.package, title: hostile });
    expect(released.markdown).toMatch(/No proof is named for 1 task[\s\S]*\| T1 \| unproven \|/);
    const { audit } = await agent.call('audit_change', {
      base,
      claim: { files_changed: [{ path: hostile, change: 'created' }] },
    });
    for (const record of [released.release, built.package, audit]) {
      const page = async (format) => (await project.cli(['report', record, '--format', format])).stdout;
      expect(await page('markdown')).toContain('\\<img src=x\\> \\| \\[a\\](b) @\u2060team');
      expect(await page('html')).toMatch(/^<!doctype html>(?![\s\S]*<img)[\s\S]*&#60;img[\s\S]*How to verify it/);
    }
  });

  test('replays with rounded margins and headroom in words', async () => {
    const floors = [
      ...POLICY.gates.floors,
      { use: 'core:numbers/at-most', name: 'bundle', parameters: { limit: 1000 } },
    ];
    const evidence = { numbers: { values: { bundle: { file: 'out/size.json', pointer: '/size', unit: 'bytes' } } } };
    const project = Project.create({ 'gatewright.yaml': { gates: { floors }, evidence } }).write({
      'out/size.json': { size: 654 },
      'out/rows.jsonl': evalRows(200, 200),
    });
    const agent = await project.connect();
    const reports = [
      await judgeGreen(project, agent),
      await judgeGreen(project, agent, {
        packs: ['core:evals/pass-rate'],
        evidence: ['out/junit.xml', 'out/rows.jsonl'],
      }),
    ];
    const { release } = await agent.call('summarize_release', { reports: reports.map(({ report }) => report) });
    expect((await agent.call('run_sensitivity_replay', { report: release })).rows).toContainEqual(
      expect.objectContaining({
        observed: 654,
        flipsAt: 653,
        headroom: '654 bytes meets the limit of at most 1000 bytes with 346 bytes to spare.',
      }),
    );
    const variants = [{ id: 'strict', parameters: { minPassRateBps: 9900 } }];
    expect(await agent.call('run_sensitivity_replay', { report: release, variants })).toMatchObject({
      sourceDecision: 'PROMOTE',
      releaseDecisions: [{ variantId: 'strict', decision: 'HOLD' }],
    });
  });
});
