import type { JsonObject } from '../../core/json.js';
import { sameJson } from '../../integrity/digest.js';
import { bodyOf } from '../../integrity/signed-record.js';
import { evaluationSchema } from '../../verdict/evaluation.js';
import { approvalsOf } from '../../workspace/approvals.js';
import type { Call } from '../../workspace/call.js';
import { readRecord, storeRecord } from '../../workspace/records.js';
import { guardedChanges } from '../../workspace/scan/guarded-changes.js';
import { sourceStateOf } from '../../workspace/scan/source-state.js';
import { openJudged } from '../../workspace/workspace.js';
import { approvalOf } from '../approve/approve.js';
import type { ApprovalRequest } from '../discover/requests.js';
import { evaluationRequests } from '../discover/requests.js';
import type { EvaluationReview } from '../discover/review-evaluation.js';
import { reviewOf } from '../discover/review-evaluation.js';
import type { EvaluationPlan } from './plan.js';

/** A reply's question to a person, which a front that can reach one may put to them at once. */
export interface ApprovalOffer {
  requests: ApprovalRequest[];
  review: EvaluationReview;
  /** Records the approval, and judges what was already run again. */
  accept(call: Call): Promise<JsonObject>;
}

const offers = new WeakMap<object, ApprovalOffer>();

export const offerIn = (reply: object): ApprovalOffer | undefined => offers.get(reply);

export async function offerApproval(
  plan: EvaluationPlan,
  reply: { report: string },
  judgeAgain: (plan: EvaluationPlan, call: Call) => Promise<JsonObject>,
): Promise<void> {
  const { workspace, source } = plan;
  const record = await readRecord(workspace, reply.report, 'report');
  const requests = await evaluationRequests(
    workspace,
    record.digest,
    bodyOf(record, 'evaluation', evaluationSchema).findings,
  );
  const guarded = await guardedChanges(workspace, source);
  offers.set(reply, {
    requests,
    review: await reviewOf(workspace, record),
    async accept(call) {
      await storeRecord(workspace, 'approval', approvalOf(workspace, record.digest, requests, 'elicitation'));
      const today = await openJudged(workspace.session);
      const now = await sourceStateOf(today);
      const isSame =
        now.digest === source.digest &&
        today.trusted === workspace.trusted &&
        sameJson(guarded, await guardedChanges(today, now));
      if (isSame) return judgeAgain({ ...plan, approvals: await approvalsOf(workspace) }, call);
      return {
        ...reply,
        needsHuman: false,
        next: ['The person approved, but the workspace has changed since this verdict. Call again.'],
      };
    },
  });
}
