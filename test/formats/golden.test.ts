import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import {
  bodyOf,
  envelopeOf,
  expectVerifiedAsReleased,
  GOLDEN,
  goldenBodies,
  goldenProject,
  RELEASED,
} from '../support/golden.js';
import { evalRows, junit } from '../support/project.js';

const distinct = (values) => [...new Set(values)].sort();
const recordAbout = (golden, about) => golden.records.find((record) => record.about === about);

describe.each(Object.entries(GOLDEN))('the golden records of the workspace "%s"', (_, golden) => {
  test('verify from the store as they did when they were made, and run no command', async () => {
    const agent = await goldenProject(golden).connect({ allowBundleProviders: true, allowCommands: false });
    await expectVerifiedAsReleased(agent, golden);
  });

  test('verify as exported files, with no record in the store', async () => {
    const project = goldenProject(golden);
    rmSync(join(project.state, 'v1'), { recursive: true });
    const agent = await project.connect({ allowBundleProviders: true });
    await expectVerifiedAsReleased(agent, golden, (record) => {
      project.write({ 'out/record.json': envelopeOf(golden, record) });
      return 'out/record.json';
    });
  });
});

describe('a golden store carries on', () => {
  test('with the same attempt keys, counts and frozen binding', async () => {
    const { study } = GOLDEN;
    const project = goldenProject(study);
    project.write({ 'out/gold.txt': 'held out\n', 'out/r.jsonl': evalRows(300, 300, () => ({ topic: 'a' })) });
    const agent = await project.connect();
    const binding = study.bindings['a preregistered study'];
    const { report, ...result } = await agent.call('evaluate_gates', { binding, evidence: ['out/r.jsonl'] });
    expect(result).toMatchObject({ attempt: 4, preregistered: true, findings: ['attempts-exhausted'] });
    const { rows } = await agent.call('read_report', { report, section: 'findings' });
    expect(rows).toContainEqual(expect.objectContaining({ name: 'evals/v1 pass-rate all' }));
  });

  test('with the same source digest and rules digest, and with its approvals', async () => {
    const { trust } = GOLDEN;
    const project = goldenProject(trust);
    const agent = await project.connect();
    const { uri } = await agent.call('evaluate_gates');
    const { context } = JSON.parse((await agent.client.readResource({ uri })).contents[0].text);
    expect(context).toEqual(bodyOf(trust, recordAbout(trust, 'tests that the server ran')).context);

    project.write({ 'gold/labels.txt': 'dog\n', 'results.xml': junit({ a: 'skipped', c: 'passed' }) });
    expect(await agent.call('evaluate_gates')).toMatchObject({
      decision: 'PROMOTE',
      approvals: [{ digest: recordAbout(trust, 'an approval given at a terminal').digest }],
    });
  });

  test('with its replays', async () => {
    const agent = await goldenProject(GOLDEN.packs).connect();
    for (const record of GOLDEN.packs.records.filter(({ kind }) => kind === 'replay')) {
      const { source, variants, rows } = bodyOf(GOLDEN.packs, record).report;
      const again = await agent.call('run_sensitivity_replay', { report: source, variants });
      // A margin now has words beside it, and no binary noise in a fractional flip point.
      const unmoved = rows.map(({ flipsAt, ...row }) => (Number.isInteger(flipsAt) ? { ...row, flipsAt } : row));
      expect(again.rows).toMatchObject(unmoved);
      if (variants.length > 0) expect(again.replay).toBe(record.digest);
    }
  });
});

test('the golden records cover the first release', () => {
  const evaluations = goldenBodies('evaluation');
  const rows = evaluations.flatMap(({ report, floorRows }) => [...report.gateEvidence, ...floorRows]);
  const pinned = (list) => distinct(evaluations.flatMap(({ binding }) => binding.spec[list].map(({ id }) => id)));
  expect(pinned('packs')).toEqual(expect.arrayContaining(Object.keys(RELEASED.packs)));
  expect(pinned('metricProviders')).toEqual(expect.arrayContaining(RELEASED.providers.map(({ id }) => id)));
  expect(distinct(rows.map(({ kind }) => kind))).toHaveLength(10);
  expect(distinct(rows.map(({ scope }) => scope.mode))).toEqual(['all', 'each', 'listed', 'pooled']);
  expect(distinct(evaluations.map(({ provenance }) => provenance))).toEqual(['asserted', 'executed', 'file']);
  for (const list of ['floorRows', 'notApplicable', 'approvals', 'providers', 'runs', 'attempts'])
    expect(
      evaluations.filter((evaluation) => evaluation[list].length > 0),
      list,
    ).not.toEqual([]);
});

test.each([
  ['0.2.0', 'v1-experiments'],
  ['0.3.0', 'v1-confined'],
])('the records of version %s verify as they did when they were made', async (_, folder) => {
  const golden = JSON.parse(readFileSync(`fixtures/formats/${folder}/shop.json`, 'utf8'));
  const project = goldenProject(golden);
  await expectVerifiedAsReleased(await project.connect({ allowCommands: false }), golden);
  expect((await project.cli(['store', 'check'])).code).toBe(0);
});
