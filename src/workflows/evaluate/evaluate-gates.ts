import { isHeavy } from '../../host/heavy-tasks.js';
import { compute } from '../../host/thread.js';
import { digestOf } from '../../integrity/digest.js';
import { mayElicit } from '../../policy/policy.js';
import type { Judgement } from '../../verdict/advice.js';
import type { Approvals } from '../../verdict/approvals.js';
import type { Facts } from '../../verdict/facts.js';
import { recordedInputs } from '../../verdict/facts.js';
import type { Call } from '../../workspace/call.js';
import { freezeOf } from '../../workspace/ledgers.js';
import { asJob, resultFiles } from '../../workspace/running/jobs.js';
import { establishFacts } from './establish-facts.js';
import type { Execution } from './execute.js';
import { execute } from './execute.js';
import { offerApproval } from './offer-approval.js';
import type { EvaluateArguments, EvaluationPlan } from './plan.js';
import { planEvaluation } from './plan.js';
import { PENDING_REPLY, publish } from './publish.js';
import type { EvidenceRead } from './read-evidence.js';
import { readEvidence } from './read-evidence.js';

function judge(facts: Facts, approvals: Approvals, call: Call): Promise<Judgement> {
  call.progress('Judging the gates');
  const inputs = recordedInputs(facts, approvals);
  return compute('explainEvaluation', inputs, isHeavy(inputs), call.signal);
}

async function conclude(plan: EvaluationPlan, execution: Execution, evidence: EvidenceRead, call: Call) {
  const established = await establishFacts(plan, execution, evidence, call);
  const judgement = await judge(established.facts, plan.approvals, call);
  return publish(plan, established, judgement);
}

async function carryOut(plan: EvaluationPlan, call: Call) {
  const execution = await execute(plan, call);
  const evidence = await readEvidence(plan, execution);
  const reply = await conclude(plan, execution, evidence, call);
  if (reply.needsHuman && mayElicit(plan.workspace.policy))
    await offerApproval(plan, reply, (approved, later) => conclude(approved, execution, evidence, later));
  return reply;
}

export async function evaluateWorkspace(args: EvaluateArguments, call: Call) {
  const plan = await planEvaluation(args, call);
  if (plan.evidence.commands.length === 0) return carryOut(plan, call);
  // The job may have to wait its turn, so it plans again when it starts.
  const frozen =
    args.binding === undefined ? undefined : await freezeOf(plan.workspace, digestOf(plan.provisional.binding));
  const watch = resultFiles(
    [args.evidence, args.baseline, args.binding, args.metrics, frozen?.holdout.map(({ path }) => path)].flat(),
  );
  const result = await asJob(
    call,
    ['evaluate', args],
    async (job) => carryOut(await planEvaluation(args, job), job),
    watch,
  );
  return result ?? PENDING_REPLY;
}
