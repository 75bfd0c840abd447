import { attempt, GatewrightError, refuse } from '../core/errors.js';
import { severity } from '../core/outcome.js';
import { judgeGate } from '../gates/judge.js';
import { isHeavy } from '../host/heavy-tasks.js';
import { matcher } from '../host/paths.js';
import { compute } from '../host/thread.js';
import { digestOf } from '../integrity/digest.js';
import type { SignedRecord } from '../integrity/signed-record.js';
import { requireTrustedKey } from '../integrity/trust-root.js';
import { assertMeetsFloors } from '../packs/floors.js';
import { metricsReadBy } from '../packs/resolve.js';
import { evidenceRules, rulesDigestOf } from '../policy/policy.js';
import {
  type Evaluation,
  evaluationSchema,
  judgingFor,
  type RecordContext,
  resolveRecorded,
} from '../verdict/evaluation.js';
import { namesReviewers } from '../workspace/approvals.js';
import { bodyOf } from '../workspace/records.js';
import { sourceChanges, sourceStateOf } from '../workspace/scan/source-state.js';
import type { Workspace } from '../workspace/workspace.js';
import { isWeaker } from './study-findings.js';

export function requireSameWorkspace({ id }: Workspace, { workspaceId }: Pick<RecordContext, 'workspaceId'>): void {
  if (workspaceId !== id)
    refuse(
      'workspace-mismatch',
      'The record is from another workspace. A shallow clone has another root commit: fetch the full history, or set workspaceId in the policy.',
    );
}

/** A record that is genuine: its recorded inputs give it again, byte for byte. */
export async function rederivedEvaluation(
  workspace: Workspace,
  record: SignedRecord,
  signal: AbortSignal,
): Promise<Evaluation> {
  const evaluation = bodyOf(record, 'evaluation', evaluationSchema);
  await compute('requireRederivable', evaluation, isHeavy(evaluation), signal);
  requireSameWorkspace(workspace, evaluation.context);
  return evaluation;
}

/** Where the policy names reviewers, every approval that an evaluation relied on must be from a current one. */
function approvalShortfall({ policy, session }: Workspace, { approvals }: Evaluation): GatewrightError | undefined {
  const { trustRoot } = policy;
  if (!trustRoot || !namesReviewers(policy)) return undefined;
  const refused = approvals
    .map(({ keyId }) => attempt(() => requireTrustedKey(trustRoot, keyId, 'approval', session.now())))
    .find((key) => key instanceof GatewrightError);
  return (
    refused &&
    new GatewrightError('approval-untrusted', `It relies on an approval that does not count. ${refused.message}`)
  );
}

/** Why an evaluation does not meet the floors of today's policy, if it does not. */
export function floorShortfall(workspace: Workspace, evaluation: Evaluation): GatewrightError | undefined {
  const { floors, policy, providers, session } = workspace;
  const resolved = resolveRecorded(evaluation);
  const applicable = floors.floors.filter(
    ({ entry }) => !evaluation.notApplicable.some(({ digest }) => digest === digestOf(entry)),
  );
  const unmet = attempt(() => assertMeetsFloors(evaluation.binding, resolved.gates, { ...floors, floors: applicable }));
  if (unmet instanceof GatewrightError)
    return new GatewrightError('floors-not-met', `It does not meet today's floors. ${unmet.message}`);
  const replaced = [...metricsReadBy(applicable.map(({ pack }) => pack)).keys()].find(
    (id) =>
      providers.get(id)?.codeDigest !==
      evaluation.binding.spec.metricProviders.find((pin) => pin.id === id)?.codeDigest,
  );
  if (replaced)
    return new GatewrightError('floors-not-met', `Today's floors read ${replaced} with other code than it ran.`);
  const judging = { ...judgingFor(evaluation, resolved), now: session.now().toISOString() };
  const expired = resolved.gates
    .filter(({ gate }) => gate.kind === 'evidence')
    .flatMap((gate) => judgeGate(gate, judging))
    .find(({ row }) => severity(row.outcome) > severity(evaluation.decision));
  if (expired)
    return new GatewrightError(
      'evidence-expired',
      `The evidence behind gate "${expired.row.gateId}" has expired since. Renew it and evaluate again.`,
    );
  const weak =
    evaluation.decision === 'PROMOTE' &&
    evaluation.evidence.length > 0 &&
    isWeaker(evaluation.provenance, policy.provenance);
  return weak
    ? new GatewrightError(
        'floors-not-met',
        `Its provenance is ${evaluation.provenance}, and today's policy requires ${policy.provenance}.`,
      )
    : approvalShortfall(workspace, evaluation);
}

/** Why a record was made under other rules, or from another base, than today's policy would use. */
export async function rulesShortfall(
  { policy, session, trusted }: Workspace,
  { rulesDigest, base }: RecordContext,
): Promise<GatewrightError | undefined> {
  if (rulesDigest !== rulesDigestOf(policy)) {
    return new GatewrightError(
      'policy-differs',
      "It was made under other protected paths, commands or evidence rules than today's policy has.",
    );
  }
  const onTrustedLine = !trusted || (base !== null && (await session.git?.mergeBase(base, trusted)) === base);
  return onTrustedLine
    ? undefined
    : new GatewrightError(
        'base-untrusted',
        'Its changes were measured from a commit that is not on the trusted branch.',
      );
}

/** Why an evaluation compared with other baselines than the trusted commit pins today. */
async function baselineShortfall(
  { policy, session: { git }, trusted }: Workspace,
  { context, binding }: Evaluation,
): Promise<GatewrightError | undefined> {
  const patterns = binding.spec.metricProviders.flatMap(({ id }) => evidenceRules(policy).get(id)?.baseline ?? []);
  if (!git || !trusted || context.trusted === trusted || patterns.length === 0) return undefined;
  const matchers = patterns.map((pattern) => matcher([pattern]));
  const pinnedAt = async (commit: string) =>
    digestOf([...(await git.tree(commit))].filter(([path]) => matchers.some((matches) => matches(path))));
  const then = context.trusted && (await git.commit(context.trusted));
  return then && (await pinnedAt(then)) === (await pinnedAt(trusted))
    ? undefined
    : new GatewrightError('policy-differs', 'It was compared with another baseline than the trusted commit has today.');
}

/** Skip rules and changed lines speak of one diff. From another base, the same source is another change. */
async function diffShortfall(
  workspace: Workspace,
  { context, notApplicable, metrics }: Evaluation,
): Promise<GatewrightError | undefined> {
  const readsDiff = notApplicable.length > 0 || metrics.providers['coverage/v1']?.metrics['changed-line-coverage'];
  if (!readsDiff || context.base === workspace.base) return undefined;
  const source = await sourceStateOf(workspace);
  return source.digest === context.sourceState && (await sourceChanges(workspace, source))?.length
    ? new GatewrightError('base-untrusted', "It judged the changes since another base than today's.")
    : undefined;
}

/** Why an evaluation was made under other rules, or against another baseline or base, than today's. */
export async function contextShortfall(
  workspace: Workspace,
  evaluation: Evaluation,
): Promise<GatewrightError | undefined> {
  return (
    (await rulesShortfall(workspace, evaluation.context)) ??
    (await baselineShortfall(workspace, evaluation)) ??
    (await diffShortfall(workspace, evaluation))
  );
}

export async function shortfallOf(workspace: Workspace, evaluation: Evaluation): Promise<GatewrightError | undefined> {
  return floorShortfall(workspace, evaluation) ?? (await contextShortfall(workspace, evaluation));
}
