import { execFileSync } from 'node:child_process';
import { cpSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { evalRows, Project } from './support/project.js';

const FOLDER = 'fixtures/formats/v1';
const made = JSON.parse(readFileSync(`${FOLDER}/records.json`, 'utf8'));

/** The fixture's workspace at the very commit that its records name. */
function workspace() {
  const project = new Project();
  cpSync(`${FOLDER}/workspace`, project.root, { recursive: true });
  const person = { NAME: 'Fixture', EMAIL: 'fixture@example.invalid', DATE: '2026-01-01T00:00:00Z' };
  const env = Object.fromEntries(
    Object.entries(person).flatMap(([key, value]) => [
      [`GIT_AUTHOR_${key}`, value],
      [`GIT_COMMITTER_${key}`, value],
    ]),
  );
  for (const args of [
    ['init', '-q'],
    ['add', '-A'],
    ['commit', '-qm', 'Start'],
  ])
    execFileSync('git', args, { cwd: project.root, env: { PATH: process.env.PATH, ...env } });
  cpSync(`${FOLDER}/exported`, `${project.root}/.gatewright`, { recursive: true });
  return project;
}

test.each(['digest', 'path'])('version 1 records verify by %s', async (by) => {
  const project = workspace();
  if (by === 'digest') cpSync(`${FOLDER}/store`, project.state, { recursive: true });
  const agent = await project.connect();
  for (const [kind, decision] of Object.entries({
    evaluation: 'PROMOTE',
    audit: 'PROMOTE',
    qualification: 'HOLD',
    release: 'PROMOTE',
  })) {
    expect(await agent.call('verify_report', { report: made[kind][by] })).toMatchObject({
      ok: true,
      kind,
      decision,
      current: true,
      policyCurrent: true,
    });
  }
  expect(await agent.call('verify_execution_package', { package: made.package[by] })).toMatchObject({
    ok: true,
    firstPendingTaskId: 'T-2',
    pendingCount: 1,
  });
});

test("a version 1 store's ledgers, binding, approval, snapshot and replay carry on", async () => {
  const project = workspace();
  cpSync(`${FOLDER}/store`, project.state, { recursive: true });
  const agent = await project.connect();
  project.write({ 'out/evals.jsonl': evalRows(60, 60) });
  const evaluation = await agent.call('evaluate_gates', { binding: made.binding, evidence: ['out/evals.jsonl'] });
  expect(evaluation).toMatchObject({
    decision: 'PROMOTE',
    attempt: 2,
    preregistered: true,
    approvals: [{ digest: made.approval }],
  });
  expect((await agent.call('read_report', { report: made.replay })).rows[0]).toMatchObject({
    gateId: 'pass-rate',
    status: 'pass',
  });
  const audit = await agent.call('audit_change', { base: made.snapshot, claim: { files_changed: [] }, run: ['check'] });
  expect(audit.findings.map(({ path }) => path)).toContain('out/evals.jsonl');
  expect(audit.findings.map(({ path }) => path)).not.toContain('gatewright.yaml');
});
