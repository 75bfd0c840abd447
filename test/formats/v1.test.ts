import { cpSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { filesIn, fixedRepository, layFiles } from '../support/golden.js';
import { evalRows } from '../support/project.js';

const FOLDER = 'fixtures/formats/v1';
const made = JSON.parse(readFileSync(`${FOLDER}/records.json`, 'utf8'));

/** The fixture's workspace at the very commit that its records name. */
function workspace() {
  const project = fixedRepository(filesIn(`${FOLDER}/workspace`));
  layFiles(`${project.root}/.gatewright`, filesIn(`${FOLDER}/exported`));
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
