import { refuse } from '../../core/errors.js';
import { LIMITS } from '../../core/limits.js';
import { openEnvelope } from '../../integrity/envelope.js';
import { recordIn } from '../../integrity/signed-record.js';
import { excusedFloors, floorsNeedingIntent } from '../../policy/excuses.js';
import { derivesIntent } from '../../policy/intent.js';
import { guardedFindings } from '../../verdict/rules/guarded-paths.js';
import { omissionIn } from '../../verdict/rules/omissions.js';
import { approvalsOf } from '../../workspace/approvals.js';
import type { Call } from '../../workspace/call.js';
import { changesNoCode, claimedByCommits } from '../../workspace/intents.js';
import { exportRecord, readDocument, storeRecord } from '../../workspace/records.js';
import { changedCodeOf } from '../../workspace/scan/changed-code.js';
import { guardedChanges } from '../../workspace/scan/guarded-changes.js';
import { sourceChanges } from '../../workspace/scan/source-state.js';
import { signerWarnings } from '../../workspace/signers.js';
import { checkedEvaluation, openCheckout } from './genuine.js';

/**
 * Signs an evaluation that another job exported, and runs nothing. That job ran workspace code, so its signature means
 * nothing; what can be worked out again from this checkout is.
 */
export async function signEvaluation(report: string, call: Call) {
  const checkout = await openCheckout(call);
  const { workspace, source } = checkout;
  const { value } = await readDocument(workspace, report, 'report', LIMITS.recordBytes);
  const { evaluation, shortfalls } = await checkedEvaluation(checkout, recordIn(openEnvelope(value)));
  for (const { code, message } of shortfalls) refuse(code, message);

  const changes = await sourceChanges(workspace, source);
  const changed = await changedCodeOf(workspace, changes);
  const bindsCommits = workspace.policy.intent === 'commits' && !changesNoCode(changed);
  const omission = omissionIn(evaluation, {
    findings: guardedFindings({ before: await guardedChanges(workspace, source) }, await approvalsOf(workspace)),
    excusable: [
      ...excusedFloors(workspace, changes),
      ...(evaluation.intent || derivesIntent(workspace.policy)
        ? []
        : floorsNeedingIntent(workspace.floors, workspace.builtIns)),
    ],
    intent: bindsCommits ? await claimedByCommits(workspace, changed) : undefined,
  });
  if (omission)
    refuse('report-reevaluation-mismatch', `The evaluation leaves out what this checkout shows. ${omission}`);

  const reviews = (await approvalsOf(workspace)).all();
  if (evaluation.approvals.some(({ digest, via }) => via === 'review' && !reviews.includes(digest)))
    refuse(
      'approval-untrusted',
      'It relies on a review that the pull request does not have now. Sign it with `gatewright ci github --sign`.',
    );
  const record = await storeRecord(workspace, 'evaluation', evaluation);
  return {
    decision: evaluation.decision,
    report: record.digest,
    path: exportRecord(workspace, record, { resigned: true }).path,
    signer: call.session.key().keyId,
    warnings: signerWarnings(workspace, 'evaluation'),
  };
}
