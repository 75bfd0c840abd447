import { attempt, GatewrightError, refuse } from '../../core/errors.js';
import { quote, quoteSome } from '../../core/text.js';
import { parsePlan } from '../../execution-package/build.js';
import { firstReady } from '../../execution-package/graph.js';
import {
  assemblePackage,
  type ExecutionPackage,
  requireFitting,
  type TaskProof,
} from '../../execution-package/package.js';
import {
  continuePlan,
  normalisePlan,
  type Plan,
  type SealedPlan,
  sealedPlanSchema,
} from '../../execution-package/plan.js';
import type { OpenedPackage } from '../../execution-package/verify.js';
import { sameJson } from '../../integrity/digest.js';
import type { SignedRecord } from '../../integrity/signed-record.js';
import { findPack } from '../../packs/compose.js';
import { strongestOf } from '../../policy/intent.js';
import { commandNamed } from '../../policy/policy.js';
import type { Evaluation } from '../../verdict/evaluation.js';
import { requireSameWorkspace, shortfallIn } from '../../verdict/standing.js';
import type { Call } from '../../workspace/call.js';
import { exportRecord, readDocument, readRecord, storeRecord } from '../../workspace/records.js';
import { signerWarnings } from '../../workspace/signers.js';
import { standingOf } from '../../workspace/today.js';
import { catalogOf, type Workspace } from '../../workspace/workspace.js';
import type { Checkout } from '../verify/genuine.js';
import { checkedEvaluation, openCheckout } from '../verify/genuine.js';
import { deriveBindings, readPackage } from './verify-package.js';

type Earlier = OpenedPackage & { content: ExecutionPackage };

async function readEarlier(workspace: Workspace, argument: unknown): Promise<Earlier> {
  const { content, ...opened } = await readPackage(workspace, argument);
  if (!('format' in content))
    return refuse('package-invalid', 'Only a Gatewright package can be continued. Write its tasks as a new plan.');
  requireSameWorkspace(workspace, content);
  return { ...opened, content };
}

/** A task's `run` and `packs` must exist, and packs get their full ids. */
async function withKnownNames(workspace: Workspace, plan: Plan): Promise<Plan> {
  const { catalog } = await catalogOf(workspace);
  const tasks = plan.tasks?.map((task) => {
    for (const name of task.run ?? []) commandNamed(workspace.policy, name);
    return task.packs ? { ...task, packs: task.packs.map((name) => findPack(catalog, name).pin.id) } : task;
  });
  return tasks ? { ...plan, tasks } : plan;
}

async function provenNow(checkout: Checkout, completed: NonNullable<Plan['completed']>): Promise<TaskProof[]> {
  const reports = new Map<string, SignedRecord<Evaluation>>();
  for (const { taskId, report } of completed) {
    if (reports.has(report)) continue;
    const record = await readRecord(checkout.workspace, report, 'report');
    const { evaluation: body, shortfalls } = await checkedEvaluation(checkout, record);
    // A report on other source is no fault of the call: its task stays pending.
    const shortfall = shortfallIn(shortfalls, 'source') ? undefined : shortfalls[0];
    if (shortfall)
      refuse(
        'package-completion-invalid',
        `Task ${quote(taskId)} cannot be completed by ${record.digest}. ${shortfall.message}`,
      );
    reports.set(report, { ...record, body });
  }
  return completed.map(({ taskId, report }) => ({
    taskId,
    evidenceDigest: reports.get(report)?.digest ?? '',
    report: reports.get(report),
  }));
}

/** The ids of the earlier requirements and tasks that now say something else. Notes and order are no part of that. */
function rewordedIn(earlier: SealedPlan, plan: SealedPlan): { requirements: Set<string>; tasks: Set<string> } {
  const differing = <T>(before: T[], after: T[], idOf: (one: T) => string) => {
    const current = new Map(after.map((one) => [idOf(one), one]));
    return new Set(before.filter((one) => !sameJson(one, current.get(idOf(one)))).map(idOf));
  };
  const terms = ({ tasks }: SealedPlan) => tasks.map(({ notes: _notes, sequence: _sequence, ...task }) => task);
  return {
    requirements: differing(earlier.requirements, plan.requirements, ({ requirementId }) => requirementId),
    tasks: differing(terms(earlier), terms(plan), ({ taskId }) => taskId),
  };
}

/** Earlier completions carry over. One stands only if its task and requirements are unchanged and its report still counts. */
async function provenEarlier(
  { workspace, source }: Checkout,
  { content, reports }: Earlier,
  plan: SealedPlan,
  now: readonly TaskProof[],
): Promise<TaskProof[]> {
  const valid = new Map<string, SignedRecord<Evaluation>>();
  for (const report of reports) {
    const shortfalls = await standingOf(workspace, source, { context: report.body.context, evaluation: report.body });
    if (shortfalls.every(({ aspect }) => aspect === 'source')) valid.set(report.digest, report);
  }
  const reworded = rewordedIn(content, plan);
  const after = new Map(plan.tasks.map((task) => [task.taskId, task]));
  const proofs = new Map(
    [...content.completedTaskEvidence, ...content.previouslyVerified].map(
      ({ taskId, evidenceDigest }): [string, TaskProof] => {
        const task = after.get(taskId);
        const report = valid.get(evidenceDigest);
        const stands =
          task &&
          report &&
          !reworded.tasks.has(taskId) &&
          !task.requirementIds.some((id) => reworded.requirements.has(id)) &&
          !(attempt(() => requireFitting(task, report)) instanceof GatewrightError);
        return [taskId, { taskId, evidenceDigest, report: stands ? report : undefined }];
      },
    ),
  );
  const renewed = new Set(now.map(({ taskId }) => taskId));
  // A task that has gained an unfinished dependency is open again, and so is all that depends on it.
  for (let size = -1; size !== proofs.size; ) {
    size = proofs.size;
    for (const { taskId, dependsOn } of plan.tasks)
      if (renewed.has(taskId) || dependsOn.some((id) => !proofs.has(id) && !renewed.has(id))) proofs.delete(taskId);
  }
  return [...proofs.values()];
}

export async function buildPackage(args: { plan: unknown; from?: unknown; export?: boolean | undefined }, call: Call) {
  const checkout = await openCheckout(call);
  const { workspace, source } = checkout;
  const { value, where } = await readDocument(workspace, args.plan, 'plan');
  const given = await withKnownNames(workspace, parsePlan(value, where));
  const earlier = args.from === undefined ? undefined : await readEarlier(workspace, args.from);
  const plan = normalisePlan(earlier ? continuePlan(sealedPlanSchema.strip().parse(earlier.content), given) : given);
  if (workspace.root.split('/').length > 2 && JSON.stringify(plan).includes(workspace.root))
    refuse('package-local-path', "The plan holds this workspace's absolute path. Write paths relative to it.");
  const now = await provenNow(checkout, given.completed ?? []);
  const content = assemblePackage({
    plan,
    proofs: [...now, ...(earlier ? await provenEarlier(checkout, earlier, plan, now) : [])],
    workspaceId: workspace.id,
    commit: workspace.head ?? null,
    dirty: source.dirty,
    bindings: await deriveBindings(workspace, source),
    previous: earlier?.packageId,
  });
  const record = await storeRecord(workspace, 'execution-package', content);
  const reworded = Object.entries(earlier ? rewordedIn(earlier.content, plan) : {}).filter(([, ids]) => ids.size > 0);
  const complete = new Set(content.completedTaskEvidence.map(({ taskId }) => taskId));
  const unproven = now.map(({ taskId }) => taskId).filter((taskId) => !complete.has(taskId));
  return {
    package: record.digest,
    uri: `gatewright://packages/${record.digest}`,
    path: args.export ? exportRecord(workspace, record) : undefined,
    commit: workspace.head,
    intent: strongestOf(now.map(({ report }) => report?.body.intent)),
    completedCount: content.completedTaskEvidence.length,
    pendingCount: content.pendingTasks.length,
    firstPendingTaskId: firstReady(content.pendingTasks),
    pendingTasks: content.pendingTasks,
    warnings: [
      ...(source.dirty
        ? [
            'There are uncommitted edits. A package does not carry them, so it is stale anywhere else. Commit and push, then build again.',
          ]
        : []),
      ...reworded.map(([what, ids]) => `These ${what} differ from the earlier package's: ${quoteSome([...ids])}.`),
      ...(unproven.length > 0
        ? [
            `Still pending: ${quoteSome(unproven)}. Each needs a report on the current source, and so do the tasks that it depends on.`,
          ]
        : []),
      ...signerWarnings(workspace, 'execution-package'),
    ],
  };
}
