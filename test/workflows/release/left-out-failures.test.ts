import { expect, test } from 'vitest';
import { junit, Project } from '../../support/project.js';

const policy = {
  gates: { floors: [{ use: 'core:tests/passing' }, { use: 'core:tests/no-regression' }] },
  evidence: { tests: { baseline: ['baseline.xml'] } },
};

test.each([
  ['passed', 'PROMOTE', []],
  ['failure', 'HOLD', ['failure-left-out']],
])(
  'after an approved rename, a release needs no second approval unless a test also failed (%s)',
  async (first, decision, codes) => {
    const project = Project.create({ 'gatewright.yaml': policy, 'baseline.xml': junit({ old: 'passed' }) });
    const agent = await project.connect();
    const evaluate = (status) => {
      project.write({ 'out/junit.xml': junit({ renamed: status }) });
      return agent.call('evaluate_gates', { evidence: ['out/junit.xml'] });
    };
    const held = await evaluate(first);
    expect(held.needsHuman).toBe(first === 'passed');
    expect((await project.cli(['approve', held.report], { answer: 'y' })).code).toBe(0);
    const release = await agent.call('summarize_release', { reports: [(await evaluate('passed')).report] });
    expect([release.decision, release.blockers.map(({ code }) => code)]).toEqual([decision, codes]);
  },
);
