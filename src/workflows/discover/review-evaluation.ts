import type { SignedRecord } from '../../integrity/signed-record.js';
import { bodyOf } from '../../integrity/signed-record.js';
import type { Details } from '../../verdict/details.js';
import type { Evaluation } from '../../verdict/evaluation.js';
import { evaluationSchema } from '../../verdict/evaluation.js';
import type { Call } from '../../workspace/call.js';
import { readRecord } from '../../workspace/records.js';
import { detailsOf } from '../../workspace/stored/details.js';
import type { Workspace } from '../../workspace/workspace.js';
import { openWorkspace } from '../../workspace/workspace.js';
import type { ApprovalRequest } from '../approve/requests.js';
import { requestFor } from '../approve/requests.js';

/** An evaluation with all that a reviewer wants beside it. */
export interface EvaluationReview extends SignedRecord<Evaluation> {
  details: Details;
  requests: ApprovalRequest[];
  /** The logins whose review of the pull request approves. */
  reviewers: string[];
}

export const reviewEvaluation = async (report: unknown, { session }: Call): Promise<EvaluationReview> => {
  const workspace = await openWorkspace(session);
  return reviewOf(workspace, await readRecord(workspace, report, 'report'));
};

/** Any record, for a page. An evaluation comes with what the store keeps beside it. */
export async function reviewRecord(report: unknown, { session }: Call): Promise<EvaluationReview | SignedRecord> {
  const workspace = await openWorkspace(session);
  const record = await readRecord(workspace, report, 'report');
  return record.kind === 'evaluation' ? reviewOf(workspace, record) : record;
}

async function reviewOf(workspace: Workspace, record: SignedRecord): Promise<EvaluationReview> {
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
  return { ...record, body, details, requests, reviewers: workspace.policy.approvals?.reviewers ?? [] };
}
