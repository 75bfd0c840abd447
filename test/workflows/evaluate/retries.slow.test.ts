import { describe, expect, test } from 'vitest';
import { evalRows, junit, Project } from '../../support/project.js';

const FLOOR = { gates: { floors: [{ use: 'core:evals/pass-rate' }] } };
const SPENDING = { ...FLOOR, retries: 'spend-alpha' };
const tagged = (passed, n, run) => evalRows(passed, n, () => ({ run }));
const moreItems = ({ next }) => Number(/About (\d+) more items/.exec(next.join())[1]);

async function start(policy = {}, settings = {}, project = Project.create({ 'gatewright.yaml': policy })) {
  const agent = await project.connect(settings);
  const judge = (rows, { before, ...args } = {}) => {
    project.write({ 'out/new.jsonl': rows, 'out/old.jsonl': before ?? '' });
    return agent.call('evaluate_gates', {
      evidence: ['out/new.jsonl'],
      ...(before && { baseline: ['out/old.jsonl'] }),
      ...args,
    });
  };
  return { project, agent, judge };
}

describe('attempts', () => {
  test('each distinct evidence is one, whatever the binding, and a PROMOTE resets nothing', async () => {
    const { project, agent, judge } = await start(FLOOR);
    expect(await judge(tagged(20, 20, 1))).toMatchObject({ attempt: 1, decision: 'HOLD' });
    expect(await judge(tagged(36, 36, 2))).toMatchObject({ attempt: 2, decision: 'PROMOTE' });
    expect((await judge(tagged(20, 20, 1))).attempt).toBe(1);
    const { binding } = await agent.call('resolve_binding', { parameters: { minPassRateBps: 9001 } });
    expect((await judge(tagged(20, 20, 3), { binding })).attempt).toBe(3);
    expect((await (await start({}, {}, project)).judge(tagged(20, 20, 4))).attempt).toBe(4);
  });

  test('a new base starts a new count, unless the operator names the change', async () => {
    const project = Project.create({ 'gatewright.yaml': FLOOR });
    const attempt = async (run, ...flags) => {
      project.write({ 'out/new.jsonl': tagged(20, 20, run) }).commit();
      return (await project.cli(['evaluate', '--evidence', 'out/new.jsonl', ...flags])).json.attempt;
    };
    expect([
      await attempt(1),
      await attempt(2),
      await attempt(3, '--change-id', 'a'),
      await attempt(4, '--change-id', 'a'),
      await attempt(5, '--change-id', 'b'),
    ]).toEqual([1, 1, 1, 2, 1]);
  });

  test('spend-alpha raises the level for 15 attempts, then holds for a person', async () => {
    const { agent, judge } = await start(SPENDING);
    const levels = [9750, 9917, 9959, 9975, 9984, 9989, 9992, 9994, 9995, 9996, 9997, 9997, 9998, 9998, 9998];
    for (const [at, levelBps] of levels.entries())
      expect(await judge(tagged(100, 100, at))).toMatchObject({
        decision: 'PROMOTE',
        gates: [{ attempt: at + 1, levelBps }, {}],
      });
    const last = await judge(tagged(100, 100, 'last'));
    expect(last).toMatchObject({ decision: 'HOLD', attempt: 16, needsHuman: true, findings: ['attempts-exhausted'] });
    const again = await judge(tagged(100, 100, 1));
    expect(again).toMatchObject({ decision: 'PROMOTE', attempt: 2 });
    expect((await agent.call('verify_report', { report: again.report })).ok).toBe(true);
    expect((await judge(tagged(80, 100, 'bad'))).decision).toBe('ROLLBACK');
  });

  const copying = (from, to) => ({
    argv: [process.execPath, '-e', `fs.copyFileSync('${from}', '${to}')`],
    outputs: [to],
  });

  test('a run that yields no verdict counts too', async () => {
    const commands = { evals: copying('out/next', 'out/evals.jsonl') };
    const { project, agent } = await start({ ...SPENDING, commands, evidence: { evals: { run: ['evals'] } } });
    project.write({ 'out/next': `${evalRows(5, 5)}{"id": broken` });
    await agent.refusal('evaluate_gates');
    project.write({ 'out/next': evalRows(60, 60) });
    for (const _ of ['first', 'same bytes'])
      expect(await agent.call('evaluate_gates')).toMatchObject({
        decision: 'PROMOTE',
        provenance: 'executed',
        attempt: 2,
      });
  });

  test('running the tests is no attempt at the evals', async () => {
    const { project, agent, judge } = await start({
      gates: { floors: [{ use: 'core:evals/pass-rate' }, { use: 'core:tests/passing' }] },
      commands: { test: copying('out/next', 'out/junit.xml') },
      evidence: { tests: { run: ['test'] } },
    });
    project.write({ 'out/next': junit({ a: 'passed' }) });
    expect((await agent.call('evaluate_gates')).decision).toBe('HOLD');
    expect(await judge(evalRows(36, 36))).toMatchObject({ decision: 'PROMOTE', attempt: 1 });
  });
});

describe('plan_sample_size', () => {
  test('gives the items that the gate then needs', async () => {
    const plan = { thresholdBps: 9000, expectedBps: 10_000 };
    const [plain, spending] = [await start(FLOOR), await start(SPENDING)];
    expect((await plain.agent.call('plan_sample_size', plan)).n).toBe(36);
    expect((await spending.agent.call('plan_sample_size', plan)).n).toBe(42);
    expect((await spending.judge(evalRows(42, 42))).decision).toBe('PROMOTE');
    // With no discordant pair, Tango's limit is -z² / (n + z²).
    expect((await plain.agent.call('plan_sample_size', { marginBps: -250, discordantBps: 0 })).n).toBe(150);
    for (const [args, code] of [
      [{ ...plan, expectedBps: 9000 }, 'unreachable'],
      [{ marginBps: 0, discordantBps: 1000 }, 'unreachable'],
      [{ ...plan, attempt: 16 }, 'attempts-exhausted'],
      [{ ...plan, marginBps: -250 }, 'arguments-invalid'],
      [{}, 'arguments-invalid'],
    ])
      expect(await plain.agent.refusal('plan_sample_size', args)).toMatch(new RegExp(`^${code}`));
  });
});

describe('advice on a statistical HOLD', () => {
  const scored = (n, score) => evalRows(n, n, (at) => ({ score: score(at) }));
  const same = (n) => [evalRows(n, n), { packs: ['core:evals/no-regression'], before: tagged(n, n, 0) }];
  const scores = (n, shift = 0) => [
    scored(n, (at) => 0.5 + shift + (at % 2 ? 0.1 : -0.1)),
    { packs: ['core:evals/score'], before: scored(n, () => 0.5) },
  ];

  test.each([
    ['a pass rate', FLOOR, (n) => [evalRows(n, n)]],
    ['a pass rate under spend-alpha', SPENDING, (n) => [evalRows(n, n)]],
    ['a paired test', {}, same],
    ['a paired test under spend-alpha', { retries: 'spend-alpha' }, same],
    ['a score', {}, scores],
  ])('for %s names a number of items that then promotes', async (_, policy, sample) => {
    const { judge } = await start(policy);
    const thin = await judge(...sample(20));
    expect(thin.decision).toBe('HOLD');
    expect((await judge(...sample(20 + moreItems(thin)))).decision).toBe('PROMOTE');
  });

  test('says when more will not help, and what to use for a slice that is too small', async () => {
    const { judge } = await start();
    expect((await judge(evalRows(178, 200), { packs: ['core:evals/pass-rate'] })).next.join()).toContain(
      'More items will not help',
    );
    const rows = evalRows(50, 50, (at) => ({ slice: at < 3 ? 'rare' : 'usual' }));
    expect((await judge(rows, { packs: ['core:evals/pass-rate-by-slice'] })).next[0]).toMatch(
      /"rare".*too small.*"except".*core:evals\/no-slice-regression/,
    );
    const failing = evalRows(49, 50, (at) => ({ slice: at > 46 ? 'rare' : 'usual' }));
    expect((await judge(failing, { packs: ['core:evals/pass-rate-by-slice'] })).next[0]).toMatch(
      /"rare".*will not help/,
    );
  });

  test('a clear drop in score rolls back, and one new failure fails the exact pack', async () => {
    expect((await (await start()).judge(...scores(200, -0.2))).decision).toBe('ROLLBACK');
    const { judge } = await start();
    const exact = { packs: ['core:evals/no-new-failures'], before: tagged(4, 5, 0) };
    expect((await judge(evalRows(4, 5), exact)).decision).toBe('PROMOTE');
    const worse = await judge(evalRows(3, 5), exact);
    expect(worse.gates[0]).toMatchObject({ status: 'fail', events: 1 });
    expect(worse.next[0]).toContain('item-3');
  });

  test('a pack that asks for the bootstrap gets it, with a warning on a thin sample', async () => {
    const { project, judge } = await start();
    const gate = {
      id: 'boot',
      kind: 'bootstrap-bound',
      metric: { provider: 'evals/v1', name: 'score-difference' },
      statistic: { kind: 'bootstrap-bound', bound: 'lower', levelBps: 9500, seed: 1, resamples: 400, bounds: [-1, 1] },
      threshold: { op: 'gte', value: 0 },
      scope: { mode: 'all' },
      direction: 'higher-is-stricter',
      onFail: 'HOLD',
    };
    const metrics = { 'score-difference': { provider: 'evals/v1', kind: 'differences' } };
    project.write({
      'gate-packs/boot.gatepack.json': {
        apiVersion: 'gates.aiwg.io/v1alpha1',
        kind: 'GatePack',
        metadata: { id: 'project:boot', version: '1.0.0', description: 'Bootstrap.' },
        spec: { metrics, gates: [gate] },
      },
    });
    const [rows, args] = scores(20, 0.2);
    const result = await judge(rows, { ...args, packs: ['project:boot'] });
    expect(result.decision).toBe('PROMOTE');
    expect(result.warnings.join()).toContain('percentile bootstrap');
  });
});
