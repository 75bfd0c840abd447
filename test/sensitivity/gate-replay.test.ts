import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { evalRows, Project } from '../support/project.js';

const RATE = 'core:evals/pass-rate';
const BY_SLICE = 'core:evals/pass-rate-by-slice';
const SEEDED = { seed: 6, numRuns: 6 };
const alternating = (at) => ({ slice: at % 2 ? 'a' : 'b' });
const lines = (rows) => rows.map((row) => JSON.stringify(row)).join('\n');

async function bench(files = {}) {
  // Many results are judged on one source, each at the pack's own level.
  const project = Project.create({ 'gatewright.yaml': { retries: 'count' }, ...files });
  const agent = await project.connect();
  const judge = (rows, args, baseline = undefined) => {
    project.write({ 'out/new.jsonl': rows, ...(baseline && { 'out/old.jsonl': baseline }) });
    return agent.call('evaluate_gates', {
      evidence: ['out/new.jsonl'],
      ...(baseline && { baseline: ['out/old.jsonl'] }),
      ...args,
    });
  };
  const replay = async ({ report }, ...variants) =>
    (
      await agent.call('run_sensitivity_replay', {
        report,
        variants: variants.map((variant, at) => ({ id: `v${at}`, ...variant })),
      })
    ).rows;
  return { project, agent, judge, replay };
}

describe('gate replay', () => {
  test('a variant equals a fresh evaluation with those parameters and slices', async () => {
    const { judge, replay } = await bench();
    const bps = fc.integer({ min: 5000, max: 9500 });
    const seen = new Set();
    await fc.assert(
      fc.asyncProperty(fc.integer({ min: 110, max: 200 }), bps, bps, fc.boolean(), async (passed, all, each, drop) => {
        const rows = evalRows(passed, 200, (at) => ({ slice: at >= 170 ? 'hard' : alternating(at).slice }));
        const [packs, parameters] = [[RATE, BY_SLICE], { minPassRateBps: all, minSlicePassRateBps: each }];
        const source = await judge(rows, { packs });
        const [row] = await replay(source, { parameters, withoutSlices: drop ? ['hard'] : [] });
        // On the same base, leaving the slice out would be a question for a person.
        const fresh = await (await bench()).judge(drop ? rows.replace(/.*"hard".*\n/g, '') : rows, {
          packs,
          parameters,
        });
        expect(row).toMatchObject({ decision: fresh.decision, changed: fresh.decision !== source.decision });
        seen.add(fresh.decision);
      }),
      {
        ...SEEDED,
        numRuns: 10,
        examples: [
          [170, 9000, 9000, true],
          [170, 9990, 9000, true],
          [170, 5000, 5000, false],
        ],
      },
    );
    expect(seen.size).toBe(3);
  });

  test.each([
    [RATE, 'minPassRateBps', undefined],
    ['core:evals/no-regression', 'marginBps', evalRows(199, 200)],
  ])('the margins of %s flip it, and one step short does not', async (pack, parameter, baseline) => {
    const { judge, replay } = await bench();
    await fc.assert(
      fc.asyncProperty(fc.integer({ min: 160, max: 199 }), async (passed) => {
        const passes = async (count, parameters = {}) =>
          (await judge(evalRows(count, 200), { packs: [pack], parameters }, baseline)).decision === 'PROMOTE';
        const [margin] = await replay(await judge(evalRows(passed, 200), { packs: [pack] }, baseline));
        const was = margin.status === 'pass';
        const way = was ? 1 : -1;
        expect(margin.parameter).toBe(parameter);
        expect(await passes(passed, { [parameter]: margin.flipsAt })).toBe(!was);
        expect(await passes(passed, { [parameter]: margin.flipsAt - way })).toBe(was);
        expect(await passes(passed - way * margin.itemsToFlip)).toBe(!was);
        expect(await passes(passed - way * (margin.itemsToFlip - 1))).toBe(was);
      }),
      { ...SEEDED, numRuns: 3, examples: [[199]] },
    );
  });

  test('20 of 20 flips at its exact bound, 0.025^(1/20), and no outcomes can flip it', async () => {
    const { judge, replay } = await bench();
    expect(await replay(await judge(evalRows(20, 20), { packs: [RATE] }))).toMatchObject([
      { flipsAt: Math.floor(0.025 ** (1 / 20) * 10_000), itemsToFlip: null },
    ]);
  });

  test('a flip point is a value that the parameter can take', async () => {
    const { project, agent, judge, replay } = await bench();
    project.write({ 'out/lcov.info': 'SF:src/app.js\nDA:1,1\nDA:2,1\nDA:3,0\nend_of_record\n' });
    const covered = await agent.call('evaluate_gates', {
      packs: ['core:coverage/lines'],
      parameters: { minLineCoverageBps: 5000 },
      evidence: ['out/lcov.info'],
    });
    expect(await replay(covered)).toMatchObject([{ flipsAt: 6667 }]);
    const priced = await judge(
      evalRows(5, 5, () => ({ latencyMs: 200, costUsd: 1 })),
      { packs: ['core:evals/budget'], parameters: { maxP95LatencyMs: 500, maxCostPerItemUsd: 2 } },
    );
    const cost = (await replay(priced)).find(({ parameter }) => parameter === 'maxCostPerItemUsd');
    expect(cost.flipsAt).toBe(0.9);
    expect(await replay(priced, { parameters: { maxCostPerItemUsd: cost.flipsAt } })).toMatchObject([
      { changed: true },
    ]);
    const steady = await judge(evalRows(5, 5), { packs: ['core:evals/no-new-failures'] }, evalRows(5, 5));
    expect(await replay(steady)).toMatchObject([{ flipsAt: null, itemsToFlip: 1 }]);
  });

  test('a pooled percentile without a slice is unreplayable, not unchanged', async () => {
    const { judge, replay } = await bench();
    const rows = evalRows(40, 40, (at) => ({ ...alternating(at), latencyMs: at, costUsd: 0 }));
    const source = await judge(rows, {
      packs: ['core:evals/budget'],
      parameters: { maxP95LatencyMs: 500, maxCostPerItemUsd: 2 },
    });
    expect(await replay(source, { withoutSlices: ['a'] })).toEqual([
      { variantId: 'v0', inference: 'unreplayable', violatesFloor: false },
    ]);
  });

  test.each([RATE, BY_SLICE])('a variant below the floor %s is answered and marked', async (use) => {
    const { project, judge, replay } = await bench({ 'gatewright.yaml': { gates: { floors: [{ use }] } } });
    const name = use === RATE ? 'minPassRateBps' : 'minSlicePassRateBps';
    const source = await judge(
      evalRows(140, 200, (at) => ({ slice: at < 100 ? 'easy' : 'hard' })),
      {},
    );
    project.write({ 'out/new.jsonl': null });
    expect(
      await replay(
        source,
        { parameters: { [name]: 1000 } },
        { withoutSlices: ['hard'] },
        { parameters: { [name]: 9900 } },
        {},
      ),
    ).toMatchObject([
      { decision: 'PROMOTE', changed: true, violatesFloor: true },
      { decision: 'PROMOTE', changed: true, violatesFloor: true },
      { decision: 'ROLLBACK', changed: false, violatesFloor: false },
      { decision: 'ROLLBACK', changed: false, violatesFloor: false },
    ]);
  });

  test('a replay can be read in full, and is evidence for nothing', async () => {
    const { project, agent, judge } = await bench();
    const { report } = await judge(lines([{ id: 'one', passed: true }]), { packs: [RATE] });
    const variants = Array.from({ length: 128 }, (_, at) => ({ id: `v${at}`, parameters: { minPassRateBps: at } }));
    const { replay, uri, ...result } = await agent.call('run_sensitivity_replay', { report, variants });
    const marks = { actionAuthorization: 'not-authorized', semantics: 'associative-sensitivity-not-causal' };
    expect(result).toMatchObject({ ...marks, total: 128 });
    expect(JSON.parse((await agent.client.readResource({ uri })).contents[0].text)).toMatchObject(marks);
    expect((await agent.call('read_report', { report: replay, offset: 127 })).rows).toMatchObject([
      { variantId: 'v127' },
    ]);
    expect(await agent.call('verify_report', { report: replay })).toMatchObject({ ok: false, code: 'not-evidence' });
    for (const args of [{ reports: [replay] }, { audit: replay }, { qualification: replay }, { package: replay }])
      expect(await agent.refusal('summarize_release', args)).toMatch(/^(not-evidence|record-kind-mismatch)/);
    for (const bad of [
      [{ id: 'x', withoutSlices: ['none'] }],
      [{ id: 'x', parameters: { none: 1 } }],
      [{ id: 'x' }, { id: 'x' }],
    ])
      await agent.refusal('run_sensitivity_replay', { report, variants: bad });
    const cli = await project.cli(['replay', report, '--variant', JSON.stringify(variants[0])]);
    expect(cli).toMatchObject({ code: 0, json: { rows: [{ decision: 'PROMOTE' }] } });
  });
});
