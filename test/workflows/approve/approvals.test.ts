import { join } from 'node:path';
import { expect, test } from 'vitest';
import { junit, Project, scratch } from '../../support/project.js';

const policy = {
  gates: { floors: [{ use: 'core:tests/passing' }, { use: 'core:tests/no-regression' }] },
  protect: ['gold/**'],
  evidence: { tests: { files: ['out/junit.xml'], baseline: ['baseline.xml'] } },
};
const files = { 'baseline.xml': junit({ a: 'passed', b: 'passed' }), 'gold/labels.csv': 'cat' };
const unchanged = { a: 'passed', b: 'passed' };

async function judging(project) {
  const agent = await project.connect();
  const judge = (cases = unchanged) => {
    project.write({ 'out/junit.xml': junit(cases) });
    return agent.call('evaluate_gates');
  };
  return { agent, judge };
}

test('a renamed test promotes once approved at a terminal, and another missing test needs a new approval', async () => {
  const project = Project.create({ ...files, 'gatewright.yaml': policy });
  const { agent, judge } = await judging(project);
  const renamed = { a: 'passed', c: 'passed' };
  const held = await judge(renamed);
  expect(held).toMatchObject({ decision: 'HOLD', needsHuman: true });
  expect(held.next.join()).toContain(`gatewright approve ${held.report}`);
  expect((await project.cli(['approve', held.report, '--yes'])).stderr).toContain('terminal-needed');
  expect((await project.cli(['approve', held.report], { answer: 'n' })).json).toMatchObject({ code: 'declined' });
  expect((await judge(renamed)).decision).toBe('HOLD');

  const { json, stderr } = await project.cli(['approve', held.report], { answer: 'y' });
  expect(stderr).toContain('The baseline has 1 test that the candidate lacks.\n  "suite > b"');
  const promoted = await judge(renamed);
  expect(promoted.decision).toBe('PROMOTE');
  expect((await agent.call('verify_report', { report: promoted.report })).approvals).toMatchObject([
    { digest: json.approval },
  ]);
  expect(await judge({ c: 'passed' })).toMatchObject({ decision: 'HOLD', needsHuman: true });
  expect((await judge({ ...renamed, b: 'skipped' })).decision).toBe('HOLD');
  const failed = await judge({ ...renamed, c: 'failure' });
  expect(failed.decision).toBe('ROLLBACK');
  expect((await project.cli(['approve', failed.report], { answer: 'y' })).stderr).toContain('nothing-to-approve');
});

test('a corrected gold label promotes once approved, and a further edit needs a new approval', async () => {
  const project = Project.create({ ...files, 'gatewright.yaml': policy }).write({ 'gold/labels.csv': 'dog' });
  const { judge } = await judging(project);
  const first = await judge();
  expect(first).toMatchObject({ decision: 'ROLLBACK', needsHuman: true });
  await project.cli(['approve', first.report], { answer: 'y' });
  expect((await judge()).decision).toBe('PROMOTE');
  project.write({ 'gold/labels.csv': 'fox' });
  expect(await judge()).toMatchObject({ decision: 'ROLLBACK', needsHuman: true });
});

test('with reviewers in the trustRoot, only their signed file counts, and it travels with the branch', async () => {
  const origin = Project.create(files);
  const [reviewer, outsider] = [join(scratch(), 'a.pem'), join(scratch(), 'b.pem')];
  const { json: entry } = await origin.cli(['key', '--reviewer', '--key', reviewer]);
  origin.write({ 'gatewright.yaml': { ...policy, trustRoot: { keys: [entry] } } }).commit();
  const project = origin.clone().write({ 'gold/labels.csv': 'dog' });
  const { judge } = await judging(project);
  const renamed = { a: 'passed', c: 'passed' };
  const { report } = await judge(renamed);
  const approve = (...flags) => project.cli(['approve', report, ...flags]);
  expect((await approve('--yes')).stderr).toContain('reviewer-key-needed');
  expect((await approve('--yes', '--key', outsider)).stderr).toContain('key-unknown');
  expect((await approve('--key', reviewer)).stderr).toContain('terminal-needed');

  // An approval made under a policy of one's own choosing, in the store or as a file, counts for nothing.
  const { json: own } = await origin.cli(['key', '--reviewer', '--key', outsider]);
  project.write({ 'out/none.json': policy, 'out/own.json': { ...policy, trustRoot: { keys: [own] } } });
  expect((await project.cli(['approve', report, '--policy', 'out/none.json'], { answer: 'y' })).code).toBe(0);
  expect((await approve('--yes', '--key', outsider, '--policy', 'out/own.json')).code).toBe(0);
  project.write({ '.gatewright/approvals/junk.json': '{' });
  const ignored = await judge(renamed);
  expect(ignored.decision).toBe('ROLLBACK');
  expect(ignored.warnings.join()).toContain('key-unknown');

  const lax = await project.cli(['evaluate', '--policy', 'out/none.json', '--export']);
  expect((await project.cli(['verify', lax.json.path])).json).toMatchObject({ ok: false, code: 'approval-untrusted' });

  const { json } = await approve('--yes', '--key', reviewer);
  expect(json.path).toMatch(/^\.gatewright\/approvals\//);
  const head = project.commit();
  const ci = origin.clone();
  ci.git('fetch', '-q', project.root, 'main');
  ci.git('merge', '-q', head);
  const inCi = await judging(ci);
  const promoted = await inCi.judge(renamed);
  expect(promoted.decision).toBe('PROMOTE');
  expect((await inCi.agent.call('verify_report', { report: promoted.report })).approvals).toEqual([
    { digest: json.approval, keyId: entry.keyId, via: 'key' },
  ]);
  origin
    .write({ 'gatewright.yaml': { ...policy, trustRoot: { keys: [entry], revokedKeyIds: [entry.keyId] } } })
    .commit();
  ci.git('fetch', '-q');
  expect(await inCi.agent.call('verify_report', { report: promoted.report })).toMatchObject({
    code: 'approval-untrusted',
  });
  expect((await inCi.judge(renamed)).decision).toBe('ROLLBACK');
});
