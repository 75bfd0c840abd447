import { describe, expect, test } from 'vitest';
import { evalRows, Project } from '../../support/project.js';

describe.each([1, 2])('verdicts over stdio with SDK %i', (sdk) => {
  test('a pass rate promotes only when its lower bound reaches the threshold', async () => {
    const project = Project.create();
    const agent = await project.serve({ sdk });
    const judge = (rows) => {
      project.write({ 'out/evals.jsonl': rows });
      return agent.call('evaluate_gates', { packs: ['core:evals/pass-rate'], evidence: ['out/evals.jsonl'] });
    };
    const thin = await judge(evalRows(20, 20));
    expect(thin).toMatchObject({
      decision: 'HOLD',
      gates: [{ gateId: 'pass-rate', n: 20, lowerBps: 8315 }, { because: 'no-evidence-passed' }],
    });
    expect(thin.next[0]).toContain('About 16 more items');
    expect((await judge(evalRows(36, 36))).decision).toBe('PROMOTE');
    expect((await judge(evalRows(150, 200))).decision).toBe('ROLLBACK');
    expect(await judge(evalRows(20, 20).repeat(10))).toMatchObject({ decision: 'HOLD', gates: [{ n: 20 }, {}] });
  });

  test('a regression rolls back, and deleting its rows holds by name', async () => {
    const project = Project.create();
    const agent = await project.serve({ sdk });
    const judge = (candidate, baseline) => {
      project.write({ 'out/new.jsonl': candidate, 'out/old.jsonl': baseline });
      return agent.call('evaluate_gates', {
        packs: ['core:evals/no-regression'],
        evidence: ['out/new.jsonl'],
        baseline: ['out/old.jsonl'],
      });
    };
    expect((await judge(evalRows(5, 5), evalRows(5, 5))).decision).toBe('HOLD');
    expect((await judge(evalRows(150, 200), evalRows(180, 200))).decision).toBe('ROLLBACK');
    const pruned = await judge(
      evalRows(150, 200)
        .split('\n')
        .filter((_, at) => at < 150 || at >= 180)
        .join('\n'),
      evalRows(180, 200),
    );
    expect(pruned).toMatchObject({ decision: 'HOLD', needsHuman: true });
    for (let at = 150; at < 180; at++) expect(pruned.next[0]).toContain(`"item-${at}"`);
  });
});
