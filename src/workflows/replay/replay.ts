import { randomUUID } from 'node:crypto';
import { asRefusal, refuse } from '../../core/errors.js';
import { isObject } from '../../core/json.js';
import { LIMITS } from '../../core/limits.js';
import { pageOf } from '../../core/page.js';
import { commandNamed } from '../../policy/policy.js';
import { nameSchema } from '../../policy/sensitivity.js';
import { analyze, parseDecided, type SensitivityInput } from '../../sensitivity/analyze.js';
import type { Variant } from '../../sensitivity/gate-replay.js';
import { completePlan, limitsOf, type QueryIdentity } from '../../sensitivity/plan.js';
import type { QueryCharge } from '../../sensitivity/query-charges.js';
import type { Evaluator } from '../../sensitivity/reevaluation.js';
import { TIMED_OUT } from '../../sensitivity/reevaluation.js';
import { NO_AUTHORITY } from '../../sensitivity/report.js';
import { pinOf } from '../../sensitivity/ruleset.js';
import { keyOf, LOST } from '../../store/store.js';
import type { Call } from '../../workspace/call.js';
import { readDocument } from '../../workspace/records.js';
import { requireRunnable, runCommand } from '../../workspace/running/commands.js';
import { asJob, PENDING_ADVICE } from '../../workspace/running/jobs.js';
import { openGoverned, type Workspace } from '../../workspace/workspace.js';
import { replayCorpus } from './replay-corpus.js';
import { replayGates } from './replay-gates.js';
import { storeReplay } from './store-replay.js';

const DOCUMENTS = ['plan', 'ruleset', 'binding', 'result', 'input'] as const;
type ReplayArguments = Partial<Record<(typeof DOCUMENTS)[number] | 'report', unknown>> & {
  variants?: Variant[] | undefined;
  corpus?: string[] | undefined;
};

/** One log for each identity and window. The store admits a charge only against all the earlier ones. */
function queryLedger(
  { store, session }: Workspace,
  identity: QueryIdentity,
  windowMs: number,
): SensitivityInput['chargeProbes'] {
  return (charge, refusal) => {
    const counter = `probes ${JSON.stringify(identity)} ${Math.floor(session.now().getTime() / windowMs)}`;
    const admit = (earlier: string[]) => {
      // What a lost entry had spent is unknown, so nothing more is spent in its window.
      if (earlier.some((holder) => holder.startsWith(LOST)))
        refuse('probe-budget', 'probe budget exhausted: an entry of this window was lost from the store');
      const reason = refusal(earlier.map((holder): QueryCharge => JSON.parse(holder)));
      if (reason) refuse('probe-budget', reason);
    };
    return store.reserve(counter, JSON.stringify({ ...charge, run: randomUUID() }), admit).then(
      () => undefined,
      (error: unknown) => {
        if (asRefusal(error).code !== 'probe-budget') throw error;
        return asRefusal(error).message;
      },
    );
  };
}

function commandEvaluator(workspace: Workspace, name: string, call: Call): Evaluator {
  const { timeoutSeconds = Infinity } = commandNamed(workspace.policy, name);
  return async (request, remainingMs) => {
    const run = await runCommand(workspace, name, call, {
      input: JSON.stringify(request),
      timeoutMs: Math.min(remainingMs, timeoutSeconds * 1000),
      outputBytes: LIMITS.capturedOutputBytes,
      stopOnFlood: true,
    });
    if (run.ending === 'timeout') throw TIMED_OUT;
    const reply: unknown = JSON.parse(run.stdout.toString());
    if (!run.ok) throw Object.assign(new Error('The evaluator failed.'), { result: reply });
    return reply;
  };
}

async function replayDecision(args: ReplayArguments, call: Call) {
  const workspace = await openGoverned(call.session);
  const { session, id } = workspace;
  const policy =
    workspace.policy.sensitivity ??
    refuse(
      'sensitivity-disabled',
      'Decision replay is off until a person approves path domains under "sensitivity" in the policy.',
    );
  const [plan, ruleset, binding, result, input] = await Promise.all(
    DOCUMENTS.map(async (name) =>
      args[name] === undefined
        ? refuse('arguments-invalid', `A decision replay needs ${DOCUMENTS.join(', ')}; "${name}" is missing.`)
        : (await readDocument(workspace, args[name], name)).value,
    ),
  );
  if (!isObject(plan)) return refuse('plan-invalid', 'The plan must be an object.');
  const source = parseDecided({ ruleset, binding, result, input });
  const { tenantId = 'local', projectId = 'default', principalId = 'agent', evaluator } = policy;
  const identity = { tenantId, projectId, principalId, workspaceId: nameSchema.safeParse(id).data ?? keyOf(id) };
  const pins = { ruleset: pinOf(source.ruleset), binding: pinOf(source.binding), result: pinOf(source.result) };
  const runs = plan.analysisKind === 'input-reevaluation' && evaluator !== undefined;
  if (runs) requireRunnable(workspace, [evaluator]);
  const analyse = async (job: Call) => {
    const report = await analyze({
      ...source,
      policy,
      plan: completePlan(plan, policy, { identity, pins, now: session.now() }),
      probeIdentity: identity,
      chargeProbes: queryLedger(workspace, identity, limitsOf(policy).windowMs),
      digestKey: session.key().secret,
      now: () => session.now(),
      runId: randomUUID(),
      evaluator: runs ? commandEvaluator(workspace, evaluator, job) : undefined,
    });
    const { status, analysisKind, budget, summary, warnings } = report;
    const rows = report.rows.map(({ variantId, kind, inference, deltas, resourceUse, warnings }) => ({
      variantId,
      kind,
      inference,
      changed: deltas?.outcomeChanged,
      deltas,
      resourceUse,
      warnings,
    }));
    return {
      status,
      analysisKind,
      ...(status === 'rejected' ? NO_AUTHORITY : await storeReplay(workspace, report)),
      ...pageOf(rows),
      resourceUse: { backendCalls: budget.backendCalls, tokens: budget.tokens, costMicros: budget.costMicros },
      budget,
      summary,
      warnings,
    };
  };
  if (!runs) return analyse(call);
  return (
    (await asJob(call, ['replay', plan, pins, input], analyse, () => null)) ?? {
      status: 'pending',
      pending: true,
      ...NO_AUTHORITY,
      rows: [],
      next: [PENDING_ADVICE],
    }
  );
}

export async function replay(args: ReplayArguments, call: Call) {
  const ofDecision = DOCUMENTS.some((name) => args[name] !== undefined);
  const asked = [ofDecision, args.report !== undefined, args.corpus !== undefined].filter(Boolean);
  if (asked.length !== 1 || (ofDecision && args.variants)) {
    refuse(
      'arguments-invalid',
      'Give "report", with any "variants", to replay an evaluation; "corpus" and "variants" to replay many; or plan, ruleset, binding, result and input to replay a decision.',
    );
  }
  if (ofDecision) return replayDecision(args, call);
  const workspace = await openGoverned(call.session);
  return args.corpus
    ? replayCorpus(workspace, args.corpus, args.variants ?? [], call)
    : replayGates(workspace, args, call.signal);
}
