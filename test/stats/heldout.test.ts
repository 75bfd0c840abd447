import { describe, expect, test } from 'vitest';
import { binaryMetrics, totalVariation } from '../../src/stats/heldout.js';
import { readJson } from '../support/decisions.js';
import { Project } from '../support/project.js';

const near = (value) => expect.closeTo(value, 9);
const numbered = (rows) => rows.map((row, at) => ({ id: `r${at}`, ...row }));

test('calibration metrics match scikit-learn', () => {
  for (const { labels, probabilities, brier, logLoss, ece } of readJson('fixtures/statistics/calibration.json')) {
    const found = binaryMetrics(labels.map((label, at) => ({ label, probability: probabilities[at], latencyMs: 0 })));
    expect(found).toMatchObject({ brier: near(brier), logLoss: near(logLoss), expectedCalibrationError: near(ece) });
  }
});

test('total variation matches numpy', () => {
  for (const { reference, current, totalVariation: expected } of readJson('fixtures/statistics/total-variation.json')) {
    const shares = (counts) =>
      Object.keys({ ...reference, ...current }).map(
        (name) => (counts[name] ?? 0) / Object.values(counts).reduce((a, b) => a + b),
      );
    expect(totalVariation(shares(reference), shares(current))).toBeCloseTo(expected, 12);
  }
});

describe('held-out files', () => {
  test('each measure reads its file', async () => {
    const project = Project.create({
      'drift.json': { minimumN: 4, maximumTotalVariation: 0.2, maximumPopulationStability: 9 },
    });
    const population = (name, labels) => numbered([...labels].map((label) => ({ population: name, label })));
    const same = (n) => numbered(Array(n).fill({ control: 'a', observed: 'a' }));
    const stability = ['stability', '--maximum-changed-rate', '0.1'];
    for (const [[measure, ...flags], rows, code, json] of [
      [
        ['ordinal'],
        'id,trueLevel,predictedLevel,levels\n1,0,2,5\n2,1,1,5\n',
        0,
        { exactRate: 0.5, meanAbsoluteError: 1, normalizedAbsoluteError: 0.25 },
      ],
      [
        ['ranking'],
        numbered([{ gold: { a: 3, b: 2, c: 2 }, predicted: { a: 1, b: 1, c: 0 } }]),
        0,
        { comparablePairs: 2, concordance: 0.5 },
      ],
      [
        ['movement'],
        [
          { id: 1, control: 'a', observed: 'b' },
          { id: 2, control: 'a', observed: 'a' },
        ],
        0,
        { changedN: 1, changedRate: 0.5 },
      ],
      [stability, same(67), 0, { decision: 'stable', changedWilson95: [near(0), near(1 - 0.9457738606086981)] }],
      [stability, same(10), 3, { decision: 'insufficient-evidence' }],
      [
        ['drift', '--plan', 'drift.json'],
        [...population('reference', 'aabb'), ...population('candidate', 'aaab')],
        3,
        { totalVariation: 0.25, populationStability: near(0.25 * Math.log(3)), reasons: ['total-variation'] },
      ],
      [['movement'], [...same(1), ...same(1)], 2, undefined],
    ]) {
      const file = typeof rows === 'string' ? 'out/rows.csv' : 'out/rows.json';
      const { stderr, ...found } = await project.write({ [file]: rows }).cli(['heldout', measure, file, ...flags]);
      expect(found, stderr).toMatchObject({ code, ...(json && { json }) });
    }
  });

  test('the benchmark scores only the frozen labels under the trusted plan', async () => {
    const project = Project.create({}, 'fixtures/qualified-service');
    const { splits, schemaVersion, datasetDigest, digest, ...limits } = JSON.parse(project.read('heldout/plan.json'));
    const samples = project
      .read('heldout/samples.jsonl')
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    project.write({ 'out/limits.json': limits });
    expect(
      (await project.cli(['heldout', 'freeze', 'heldout/samples.jsonl', '--plan', 'out/limits.json'])).json.digest,
    ).toBe(digest);
    const score = (rows, trusted = digest) =>
      project
        .write({ 'out/rows.json': rows })
        .cli([
          'heldout',
          'benchmark',
          'out/rows.json',
          '--plan',
          'heldout/plan.json',
          '--trusted-plan-digest',
          trusted,
        ]);
    const changed = (change) => samples.map((row) => (row.split === 'test' ? { ...row, ...change } : row));
    expect(await score(samples)).toMatchObject({ code: 0, json: { decision: 'pass' } });
    expect(await score(changed({ probability: 0.5 }))).toMatchObject({
      code: 3,
      json: { decision: 'fail', metrics: { overall: { brier: 0.25 } } },
    });
    expect((await score(changed({ accepted: false }))).json.reasons).toEqual([
      'insufficient-heldout-evidence',
      'zero-accepted-samples',
      'review-rate',
    ]);
    const accepted = samples.map((row) => (row.split === 'test' ? { ...row, accepted: true } : row));
    for (const row of accepted.filter(({ split, slice }) => split === 'test' && slice === 'chat').slice(0, 6))
      row.accepted = false;
    expect((await score(accepted)).json).toMatchObject({
      decision: 'insufficient-evidence',
      reasons: ['slice-above-limit'],
    });
    for (const rows of [changed({ label: 1 }), changed({ slice: 'easy' }), samples.slice(0, -1)])
      expect((await score(rows)).code).toBe(2);
    expect((await score(samples, datasetDigest)).code).toBe(2);
  });

  test('a gate pack reads them through heldout/v1', async () => {
    const gate = {
      id: 'brier',
      kind: 'value-threshold',
      description: 'Small.',
      metric: { provider: 'heldout/v1', name: 'brier' },
      threshold: { op: 'lte', value: 0.1 },
      scope: { mode: 'each' },
      direction: 'lower-is-stricter',
      onFail: 'HOLD',
    };
    const pack = {
      apiVersion: 'gates.aiwg.io/v1alpha1',
      kind: 'GatePack',
      metadata: { id: 'project:heldout/brier', version: '1.0.0', description: 'Brier score.' },
      spec: { metrics: { brier: { provider: 'heldout/v1', kind: 'scalar' } }, gates: [gate] },
    };
    const project = Project.create({ 'gate-packs/brier.gatepack.json': pack });
    const agent = await project.connect();
    for (const [probability, decision] of [
      [0.7, 'PROMOTE'],
      [0.6, 'HOLD'],
    ]) {
      project.write({
        'out/rows.csv': `id,slice,label,probability,accepted,latencyMs\n1,a,1,1,true,3\n2,b,1,${probability},true,3\n`,
      });
      const result = await agent.call('evaluate_gates', { packs: [pack.metadata.id], evidence: ['out/rows.csv'] });
      expect(result.decision, JSON.stringify(result)).toBe(decision);
    }
  });
});
