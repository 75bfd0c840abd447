import { refuse } from '../../core/errors.js';
import { LIMITS } from '../../core/limits.js';
import { pageOf } from '../../core/page.js';
import { type Bindings, bindingDigests } from '../../execution-package/bindings.js';
import { SOURCE_KEY } from '../../execution-package/package.js';
import { compareWithState, type OpenedPackage, openOwnPackage, openPackage } from '../../execution-package/verify.js';
import { findPaths } from '../../host/find-files.js';
import { digestOf } from '../../integrity/digest.js';
import { strongestOf } from '../../policy/intent.js';
import { BINDING_NAMES, type BindingName } from '../../policy/policy.js';
import { shortfallIn } from '../../verdict/standing.js';
import type { Call } from '../../workspace/call.js';
import { digestIn, readDocument, readRecord } from '../../workspace/records.js';
import { type SourceState, statesOf } from '../../workspace/scan/source-state.js';
import { trustOf } from '../../workspace/signers.js';
import type { Workspace } from '../../workspace/workspace.js';
import { asFailure } from '../verify/failure.js';
import type { Checkout } from '../verify/genuine.js';
import { checkedEvaluation, openCheckout } from '../verify/genuine.js';

/** Each binding covers the files that the policy names for it and, for three of them, a part of the policy itself. */
export async function deriveBindings(workspace: Workspace, source: SourceState): Promise<Bindings> {
  const { policy, digest, floors } = workspace;
  const inherent: Partial<Record<BindingName, unknown>> = {
    policy: [digest, floors.floors.map(({ pack }) => pack.pin)],
    verificationPlan: policy.commands,
    evidence: policy.evidence,
  };
  const files = new Map<BindingName, string[]>();
  for (const name of BINDING_NAMES) {
    const states = await statesOf(workspace, findPaths(workspace, policy.packages?.bindings[name] ?? []), source);
    files.set(name, [...states].map(([path, { id }]) => `${path} ${id}`).sort());
  }
  return {
    sourceState: { [SOURCE_KEY]: source.digest },
    ...bindingDigests((name) => digestOf({ name, policy: inherent[name], files: files.get(name) })),
  };
}

export async function readPackage(workspace: Workspace, argument: unknown): Promise<OpenedPackage> {
  const now = workspace.session.now();
  if (digestIn(argument)) return openOwnPackage(await readRecord(workspace, argument, 'package'), undefined, now);
  return openPackage(
    (await readDocument(workspace, argument, 'package', LIMITS.recordBytes)).value,
    trustOf(workspace),
    now,
  );
}

/** The first ready tasks in full, with their requirements: enough for a fresh agent to start. */
function nextTasks({ content, pendingTasks }: OpenedPackage) {
  const ready = pendingTasks
    .filter((task) => task.ready)
    .slice(0, 5)
    .flatMap(({ taskId, previouslyVerified }) => {
      const task = content.tasks.find((one) => one.taskId === taskId);
      const requirements = content.requirements.filter(({ requirementId }) =>
        task?.requirementIds.includes(requirementId),
      );
      return task
        ? [
            {
              ...task,
              previouslyVerified,
              requirements: requirements.map(({ requirementId, acceptanceCriteria }) => ({
                requirementId,
                acceptanceCriteria,
              })),
            },
          ]
        : [];
    });
  return pageOf(ready, 0, 3_500).rows;
}

/** Why a package is stale, where that points to a step. */
function causeOfStaleness({ content }: OpenedPackage, fields: readonly string[], head: string | undefined): string {
  if (fields.includes('bindings.policyDigest')) return 'The policy has changed since. ';
  if (!('format' in content) || !fields.some((field) => field.startsWith('bindings.sourceState'))) return '';
  if (content.commit && content.commit !== head) return `Fetch and check out ${content.commit}. `;
  return content.dirty ? 'The sender had uncommitted edits, which a package does not carry. ' : '';
}

export async function checkPackage(checkout: Checkout, opened: OpenedPackage, currentState: unknown) {
  const { workspace, source } = checkout;
  const { content, reports } = opened;
  const asserted = currentState !== undefined;
  const state = asserted
    ? (await readDocument(workspace, currentState, 'currentState')).value
    : { workspaceId: workspace.id, ...(await deriveBindings(workspace, source)) };
  const result = compareWithState(opened, state);
  const stateSource = asserted ? 'asserted' : 'derived';
  const warnings = asserted
    ? ['The current state was asserted by the caller, so this says nothing of the workspace.']
    : [];
  const commit = 'format' in content ? (content.commit ?? undefined) : undefined;
  if (!result.ok) {
    if (result.invalidations?.[0]?.field === 'workspaceId') return { ...result, stateSource, warnings };
    const fetch = causeOfStaleness(opened, result.invalidations?.map(({ field }) => field) ?? [], workspace.head);
    return {
      ...result,
      stateSource,
      commit,
      next: [
        `${fetch}To go on from the state that is here, build a package with "from": finished tasks are then rechecked, not redone.`,
      ],
      warnings,
    };
  }
  for (const report of asserted ? [] : reports) {
    const shortfall = shortfallIn((await checkedEvaluation(checkout, report)).shortfalls, 'floors', 'rules');
    if (shortfall)
      refuse('package-completion-invalid', `The report ${report.digest} completes no task. ${shortfall.message}`);
  }
  const { packageId, ...rest } = result;
  return {
    ...rest,
    package: packageId,
    featureId: content.featureId,
    intent: strongestOf(reports.map(({ body }) => body.intent)),
    commit,
    stateSource,
    pendingCount: result.pendingTasks.length,
    nextTasks: nextTasks(opened),
    warnings,
  };
}

export async function verifyPackage(args: { package: unknown; currentState?: unknown }, call: Call) {
  const checkout = await openCheckout(call);
  return readPackage(checkout.workspace, args.package)
    .then((opened) => checkPackage(checkout, opened, args.currentState))
    .catch(asFailure);
}
