import { TESTS_PROVIDER } from '../../policy/policy.js';
import type { Call } from '../../workspace/call.js';
import { changedCodeOf } from '../../workspace/scan/changed-code.js';
import { sourceChanges } from '../../workspace/scan/source-state.js';
import type { EvaluationPlan } from './plan.js';
import { planEvaluation } from './plan.js';

/** A plan that runs the tests alone, and takes another commit for the base. It is for experiments, and gives no verdict. */
export async function planAgainst(commit: string, metrics: readonly string[], call: Call): Promise<EvaluationPlan> {
  const planned = await planEvaluation({ packs: ['core:tests/passing'] }, call);
  const workspace = { ...planned.workspace, base: commit };
  const changes = await sourceChanges(workspace, planned.source);
  const rules = new Map([...planned.evidence.rules].filter(([provider]) => provider === TESTS_PROVIDER));
  const { run = [], prepare = [] } = rules.get(TESTS_PROVIDER) ?? {};
  return {
    ...planned,
    workspace,
    changes,
    changed: await changedCodeOf(workspace, changes),
    intent: 'feature',
    wanted: new Map([[TESTS_PROVIDER, new Set(metrics)]]),
    evidence: { ...planned.evidence, rules, providers: [TESTS_PROVIDER], prepare, commands: run },
  };
}
