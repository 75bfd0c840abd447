import { dig } from '../../core/json.js';
import { groupBy, sortBy, sortedSet } from '../../core/order.js';
import type { SignedRecord } from '../../integrity/signed-record.js';
import { bodyOf } from '../../integrity/signed-record.js';
import type { Details } from '../../verdict/details.js';
import { CHANGED_FILES } from '../../verdict/details.js';
import type { Evaluation } from '../../verdict/evaluation.js';
import { evaluationSchema } from '../../verdict/evaluation.js';
import { approvalsOf, waysInJob } from '../../workspace/approvals.js';
import type { Call } from '../../workspace/call.js';
import { LATEST, readRecord, storedRecord } from '../../workspace/records.js';
import { detailsOf } from '../../workspace/stored/details.js';
import type { Workspace } from '../../workspace/workspace.js';
import { openWorkspace } from '../../workspace/workspace.js';
import type { ApprovalRequest } from './requests.js';
import { requestFor } from './requests.js';

/** An evaluation with all that a reviewer wants beside it. */
export interface EvaluationReview extends SignedRecord<Evaluation> {
  details: Details;
  requests: ApprovalRequest[];
  /** The files that differ from what a person last approved on this branch, if one did. */
  sinceApproval: string[] | undefined;
  /** The logins whose review of the pull request approves. */
  reviewers: string[];
  /** In a CI job, how to approve so that it counts there. */
  waysInJob?: string | undefined;
}

export type DetailedRecord = SignedRecord & { details: Details };

const APPROVALS_SEARCHED = 20;

export const reviewEvaluation = async (report: unknown, { session }: Call): Promise<EvaluationReview> => {
  const workspace = await openWorkspace(session);
  return reviewOf(workspace, await readRecord(workspace, report, 'report'));
};

/** Any record, for a page. It comes with what the store keeps beside it. */
export async function reviewRecord(
  report: unknown,
  { session }: Pick<Call, 'session'>,
): Promise<EvaluationReview | DetailedRecord> {
  const workspace = await openWorkspace(session);
  const record = await readRecord(workspace, report ?? LATEST, 'report');
  return record.kind === 'evaluation'
    ? reviewOf(workspace, record)
    : { ...record, details: await detailsOf(workspace, record.digest) };
}

async function sinceApproval(workspace: Workspace, { change, evaluatedAt }: Evaluation, details: Details) {
  const earlier = (await approvalsOf(workspace))
    .signed()
    .filter(({ body }) => (body.approvedAt ?? evaluatedAt) < evaluatedAt);
  for (const { body } of sortBy(earlier, (one) => one.body.approvedAt ?? '')
    .reverse()
    .slice(0, APPROVALS_SEARCHED)) {
    const record = body.report && (await storedRecord(workspace, body.report, ['evaluation']));
    if (!record || dig(record.body, 'change', 'branch') !== change?.branch) continue;
    const then = (await detailsOf(workspace, record.digest))[CHANGED_FILES] ?? [];
    const both = groupBy([...then, ...(details[CHANGED_FILES] ?? [])], ({ name, version }) => `${version} ${name}`);
    const differing = [...both.values()].flatMap((same) => (same.length === 1 ? same.map(({ name }) => name) : []));
    return then.length > 0 ? sortedSet(differing) : undefined;
  }
  return undefined;
}

export async function reviewOf(workspace: Workspace, record: SignedRecord): Promise<EvaluationReview> {
  const body = bodyOf(record, 'evaluation', evaluationSchema);
  const details = await detailsOf(workspace, record.digest);
  const requests: ApprovalRequest[] = [];
  for (const finding of body.findings.filter(({ needsHuman }) => needsHuman))
    requests.push(
      (await requestFor(workspace, finding, details)) ?? {
        message: finding.message,
        grants: [],
        lines: ['Only the store that made this report has their names.'],
      },
    );
  return {
    ...record,
    body,
    details,
    requests,
    sinceApproval: await sinceApproval(workspace, body, details),
    reviewers: workspace.policy.approvals?.reviewers ?? [],
    waysInJob: waysInJob(workspace),
  };
}
