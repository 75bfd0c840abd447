import { join } from 'node:path';
import { expect, test } from 'vitest';
import { keyFromFile } from '../../../src/host/keys.js';
import { trustEntry } from '../../../src/integrity/envelope.js';
import { signRecord } from '../../../src/integrity/signed-record.js';
import { resealed } from '../../support/decisions.js';
import { goldenBodies } from '../../support/golden.js';
import { junit, Project } from '../../support/project.js';

const PASSING = { gates: { floors: [{ use: 'core:tests/passing' }] } };
const RESULTS = { 'out/junit.xml': junit({ a: 'passed' }) };
const evaluate = (agent, args = {}) => agent.call('evaluate_gates', { evidence: ['out/junit.xml'], ...args });
const bodyAt = async (agent, { uri }) => JSON.parse((await agent.client.readResource({ uri })).contents[0].text);
const serverKey = (project) => keyFromFile(join(project.state, 'signing-key.pem'));

test.each([
  ['floors-not-met', { gates: { floors: [{ use: 'core:tests/passing' }, { use: 'core:findings/clean' }] } }],
  ['floors-not-met', { ...PASSING, provenance: 'executed' }],
  ['policy-differs', { ...PASSING, protect: ['gold'] }],
])("sign applies today's policy: %s", async (code, today) => {
  const project = Project.create({ 'gatewright.yaml': today }).write({ ...RESULTS, '../lax.json': PASSING });
  const { path } = await evaluate(await project.connect({ policy: join(project.home, 'lax.json') }), { export: true });
  expect(await project.cli(['sign', path])).toMatchObject({ code: 2, stderr: expect.stringMatching(`^${code}`) });
});

test("another workspace's evaluation counts for nothing, though its key is trusted", async () => {
  const theirs = Project.create({ 'gatewright.yaml': PASSING }).write({
    ...RESULTS,
    '../other.json': { ...PASSING, workspaceId: 'other' },
  });
  const { path } = await evaluate(await theirs.connect({ policy: join(theirs.home, 'other.json') }), { export: true });
  const agent = await theirs.connect();
  expect(await agent.call('verify_report', { report: path })).toMatchObject({
    ok: false,
    code: 'workspace-mismatch',
    current: false,
  });
  expect((await agent.call('summarize_release', { reports: [path] })).decision).toBe('HOLD');
  expect((await theirs.cli(['sign', path])).stderr).toMatch(/^workspace-mismatch/);
});

test('an evaluation from a base that is not on the trusted branch counts for no release', async () => {
  const project = Project.create({ 'gatewright.yaml': { ...PASSING, protect: ['gold'] } }).clone();
  const own = project.write({ 'src/app.js': 'edited' }).commit();
  const { report } = await evaluate(await project.write(RESULTS).connect({ trustedRef: own }));
  const agent = await project.connect();
  expect(await agent.call('verify_report', { report })).toMatchObject({ policyCurrent: false });
  expect((await agent.call('summarize_release', { reports: [report] })).blockers).toMatchObject([
    { message: expect.stringContaining('trusted branch') },
  ]);
});

test.each([
  ["a reviewer's key, for this workspace", 'reviewer', 'shop', 'PROMOTE'],
  ["a reviewer's key, for another workspace", 'reviewer', 'other', 'ROLLBACK'],
  ["the server's key, though the policy lists it", 'server', 'shop', 'ROLLBACK'],
])('an approval under %s', async (_, signer, workspaceId, decision) => {
  const project = Project.create({ 'gold/a.txt': 'a' });
  const keys = { server: serverKey(project), reviewer: keyFromFile(join(project.home, 'reviewer.pem')) };
  const trustRoot = { keys: Object.values(keys).map((key) => trustEntry(key, ['approval', 'evaluation'])) };
  project.write({ 'gatewright.yaml': { ...PASSING, workspaceId: 'shop', protect: ['gold'], trustRoot } }).commit();
  const agent = await project.write({ 'gold/a.txt': 'b' }).write(RESULTS).connect();
  const held = await evaluate(agent);
  const [{ grants }] = (await bodyAt(agent, held)).findings;
  const approval = {
    format: 'gatewright.approval/v1',
    workspaceId,
    report: held.report,
    approvedAt: '2026-01-01T00:00:00Z',
    grants,
  };
  project.write({ '.gatewright/approvals/a.json': signRecord('approval', approval, keys[signer]).envelope });
  expect((await evaluate(agent)).decision).toBe(decision);
});

test('a signed release that claims more than its parts does not verify', async () => {
  const project = Project.create({ 'gatewright.yaml': PASSING }).write({ 'out/junit.xml': junit({ a: 'failure' }) });
  const agent = await project.connect();
  const body = await bodyAt(
    agent,
    await agent.call('summarize_release', { reports: [(await evaluate(agent)).report] }),
  );
  const promoted = body.components.map((part) => ({ ...part, decision: 'PROMOTE' }));
  for (const claims of [
    { decision: 'PROMOTE' },
    { decision: 'PROMOTE', blockers: [], components: promoted },
    { decision: 'PROMOTE', blockers: [], components: [] },
  ]) {
    const report = signRecord('release', { ...body, ...claims }, serverKey(project)).envelope;
    expect(await agent.call('verify_report', { report })).toMatchObject({
      ok: false,
      code: 'report-upgrades-component',
    });
  }
});

test('a release says, as its evaluation does, that the pinned baseline has moved', async () => {
  const policy = { ...PASSING, evidence: { tests: { baseline: ['old.xml'] } } };
  const origin = Project.create({ 'gatewright.yaml': policy, 'old.xml': junit({ a: 'passed' }) });
  const project = origin.clone().write(RESULTS);
  const agent = await project.connect();
  const { report } = await evaluate(agent);
  const { release } = await agent.call('summarize_release', { reports: [report] });
  expect(await agent.call('verify_report', { report: release })).toMatchObject({
    decision: 'PROMOTE',
    policyCurrent: true,
  });
  origin.write({ 'old.xml': junit({ a: 'passed', b: 'passed' }) }).commit();
  project.git('fetch', '-q');
  for (const record of [report, release])
    expect(await agent.call('verify_report', { report: record })).toMatchObject({
      policyCurrent: false,
      warnings: [expect.stringContaining('another baseline')],
    });
});

test('a matching digest is enough for an unsigned release record only where there is no trustRoot', async () => {
  const { qualificationRelease } = goldenBodies('release').find(
    (body) => body.qualificationRelease?.decision === 'PROMOTE',
  );
  const report = resealed({ ...qualificationRelease, reviewer: 'anyone' });
  const project = Project.create();
  expect(await (await project.connect()).call('verify_report', { report })).toMatchObject({ ok: true, signed: false });
  project
    .write({
      'gatewright.yaml': { trustRoot: { keys: [trustEntry(serverKey(project), ['release'])] } },
      'record.json': report,
    })
    .commit();
  expect(await project.cli(['verify', 'record.json'])).toMatchObject({
    code: 3,
    json: { ok: false, message: expect.stringContaining('Only the digest matched') },
  });
});
