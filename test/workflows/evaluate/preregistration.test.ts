import { expect, test } from 'vitest';
import { sha256 } from '../../support/packs.js';
import { evalRows, Project } from '../../support/project.js';

const packs = ['core:evals/pass-rate'];
const evidence = ['out/evals.jsonl'];

test('an evaluation is preregistered only if its binding was frozen before its evidence was read', async () => {
  const project = Project.create({
    'gatewright.yaml': { preregistration: 'required', evidence: { evals: { baseline: ['baseline.jsonl'] } } },
    'baseline.jsonl': evalRows(39, 40),
  }).write({ 'out/evals.jsonl': evalRows(40, 40) });
  const agent = await project.connect();
  const both = [...packs, 'core:evals/no-new-failures'];
  const freeze = async (id) => (await agent.call('resolve_binding', { packs: both, id })).binding;
  const judge = async (args) => {
    const { decision, preregistered } = await agent.call('evaluate_gates', { evidence, ...args });
    return [decision, preregistered];
  };
  const early = await freeze('early');
  expect(await judge({ binding: early })).toEqual(['PROMOTE', true]);
  expect(await judge({ packs: both })).toEqual(['HOLD', false]);
  const late = await freeze('late');
  expect(await judge({ binding: late })).toEqual(['HOLD', false]);
  project.write({ 'out/evals.jsonl': evalRows(41, 41) });
  expect(await judge({ binding: late })).toEqual(['PROMOTE', true]);
});

test('a holdout file is pinned without being read, and changing it rolls back', async () => {
  const project = Project.create().write({ 'out/gold[1].csv': 'cat', 'out/evals.jsonl': evalRows(40, 40) });
  const agent = await project.connect();
  await agent.call('resolve_binding', { packs, holdout: ['out/gold*'] });
  const { binding, holdout } = await agent.call('resolve_binding', { packs, holdout: ['out/gold*'] });
  expect(holdout).toEqual([{ path: 'out/gold[1].csv', digest: `sha256:${sha256('cat')}` }]);
  expect(await agent.call('evaluate_gates', { binding, evidence })).toMatchObject({ decision: 'PROMOTE' });
  for (const content of ['dog', null]) {
    project.write({ 'out/gold[1].csv': content, 'out/gold1.csv': 'cat' });
    expect.soft((await agent.call('evaluate_gates', { binding, evidence })).decision).toBe('ROLLBACK');
  }
});

test('a read by any tool is an access, whatever it answered', async () => {
  const project = Project.create();
  const agent = await project.connect();
  const path = 'out/held.json';
  for (const [at, [tool, args]] of [
    ['inspect_evidence', { evidence: [path] }],
    ['evaluate_gates', { packs, evidence: [path] }],
    ['evaluate_gates', { packs, baseline: [path] }],
    ['validate_document', { document: path }],
    ['verify_report', { report: path }],
    ['discover_gate_packs', { rule: path }],
  ].entries()) {
    project.write({ [path]: `{"payload":"x","id":"a","passed":true}\n${evalRows(at, 40)}` });
    await agent.raw(tool, args);
    const { content } = await agent.raw('resolve_binding', { packs, holdout: [path] });
    expect.soft(content[0].text, String(tool)).toMatch(/^frozen-after-access/);
  }
});

test('a split binding is refused unless the store froze it first, whatever its frozenAt says', async () => {
  const agent = await Project.create()
    .write({ 'out/gold.csv': 'cat', 'out/evals.jsonl': evalRows(40, 40) })
    .connect();
  await agent.call('inspect_evidence', { evidence });
  const { binding, uri } = await agent.call('resolve_binding', { packs, holdout: ['out/gold.csv'] });
  expect(await agent.refusal('evaluate_gates', { binding, evidence })).toMatch(/^frozen-after-access/);
  const whole = JSON.parse(Object((await agent.client.readResource({ uri })).contents[0]).text);
  Object.assign(whole.spec, { registeredAt: '2001-01-01T00:00:00Z', frozenAt: '2001-01-01T00:00:00Z' });
  expect(await agent.refusal('evaluate_gates', { binding: whole, evidence })).toMatch(/^frozen-after-access/);
  expect((await agent.call('resolve_binding', { binding: whole })).frozenAt).not.toContain('2001-');
  expect(await agent.refusal('evaluate_gates', { binding: whole, evidence })).toMatch(/^frozen-after-access/);
});
