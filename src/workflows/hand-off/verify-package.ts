import { refuse } from '../../core/errors.js';
import { sortedSet } from '../../core/order.js';
import { label, quote, quoteSome } from '../../core/text.js';
import { commandFor, loosenedFindings, termsOf } from '../../execution-package/terms.js';
import { compareWithState, type OpenedPackage } from '../../execution-package/verify.js';
import { strongestOf } from '../../policy/intent.js';
import { shortfallIn } from '../../verdict/standing.js';
import { approvalsOf } from '../../workspace/approvals.js';
import type { Call } from '../../workspace/call.js';
import { readDocument } from '../../workspace/records.js';
import type { Workspace } from '../../workspace/workspace.js';
import { asFailure } from '../verify/failure.js';
import type { Checkout } from '../verify/genuine.js';
import { checkedEvaluation, openCheckout } from '../verify/genuine.js';
import { packageAtHand, readPackage } from './find-package.js';
import { staleAdvice, stateFor } from './package-state.js';
import { type Taker, takeWork } from './take-work.js';

const SHOWN_PATHS = 30;

/** What the package's terms ask before a release, with the step that meets each. */
function termAdvice(
  { policy }: Workspace,
  { gates = [], approvalRequirements = [], budgets }: OpenedPackage['content'],
): string[] {
  const required = gates.filter(({ evidenceRequired }) => evidenceRequired);
  const commands = sortedSet(required.flatMap((gate) => commandFor(policy, gate) ?? []));
  const how = commands.length > 0 ? ` Call evaluate_gates with ${JSON.stringify({ run: commands })}.` : '';
  return [
    ...(required.length > 0
      ? [`A release needs evidence of the gates ${quoteSome(required.map(({ gateId }) => gateId))}.${how}`]
      : []),
    ...(approvalRequirements.length > 0
      ? [`A release needs a person's approval of ${quoteSome(approvalRequirements)}.`]
      : []),
    ...(budgets ? ['Keep within terms.budgets, which nothing here measures. Raising one needs a person.'] : []),
  ];
}

/** `name` is what the caller can pass as `from`. */
export async function checkPackage(
  checkout: Checkout,
  opened: OpenedPackage,
  currentState: unknown,
  name = opened.packageId,
) {
  const { workspace } = checkout;
  const { content, reports } = opened;
  const derived = currentState === undefined ? await stateFor(checkout, content) : undefined;
  const state = derived
    ? { workspaceId: workspace.id, ...derived.bindings }
    : (await readDocument(workspace, currentState, 'currentState')).value;
  const result = compareWithState(opened, state);
  const stateSource = derived ? 'derived' : 'asserted';
  const warnings = derived
    ? []
    : ['The current state was asserted by the caller, so this says nothing of the workspace.'];
  if (!result.ok && result.invalidations?.[0]?.field === 'workspaceId') return { ...result, stateSource, warnings };

  const ours = 'format' in content ? content : undefined;
  const about = {
    package: opened.packageId,
    featureId: content.featureId,
    commit: ours?.commit ?? undefined,
    stateSource,
  };
  if (!result.ok)
    return {
      ...result,
      ...about,
      changedCount: derived?.changed?.length,
      changedFiles: derived?.changed?.slice(0, SHOWN_PATHS).map((path) => label(path)),
      next: await staleAdvice(workspace, opened, name),
      warnings,
    };
  for (const report of derived ? reports : []) {
    const shortfall = shortfallIn((await checkedEvaluation(checkout, report)).shortfalls, 'floors', 'rules');
    if (shortfall)
      refuse('package-completion-invalid', `The report ${report.digest} completes no task. ${shortfall.message}`);
  }
  const { packageId: _, ...verified } = result;
  return {
    ...verified,
    ...about,
    intent: strongestOf(reports.map(({ body }) => body.intent)),
    pendingCount: result.pendingTasks.length,
    terms: termsOf(content),
    next: termAdvice(workspace, content),
    warnings: [
      ...warnings,
      ...(ours ? loosenedFindings(ours, await approvalsOf(workspace)) : []).map(({ message }) => message),
    ],
  };
}

export async function verifyPackage(
  args: { package?: unknown; featureId?: string | undefined; currentState?: unknown } & Taker,
  call: Call,
) {
  if (args.package === undefined && args.featureId === undefined)
    refuse('arguments-invalid', 'Give "package", or the "featureId" of the work.');
  const checkout = await openCheckout(call);
  const workspace: Workspace = { ...checkout.workspace, warnings: [] };
  const given = args.package ?? (await packageAtHand({ ...checkout, workspace }, args.featureId ?? ''));
  const check = async () => {
    const opened = await readPackage(workspace, given);
    if ((args.featureId ?? opened.content.featureId) !== opened.content.featureId)
      refuse('package-invalid', `The package is not for the feature ${quote(args.featureId ?? '')}.`);
    const isPath = typeof given === 'string' && !given.includes('{');
    const name = isPath ? given : opened.packageId;
    const result = await checkPackage(checkout, opened, args.currentState, name);
    const warnings = [...result.warnings, ...workspace.warnings];
    if (!('pendingCount' in result)) return { ...result, warnings };
    // What is compared with a state that the caller asserts is no work in this checkout.
    const { steps, ...work } = await takeWork(workspace, opened, name, args.currentState ? { look: true } : args);
    return { ...result, ...work, next: [...('format' in opened.content ? steps : []), ...result.next], warnings };
  };
  return check().catch(asFailure);
}
