import { auditSchema } from '../../change-audit/audit.js';
import { refuse } from '../../core/errors.js';
import { LIMITS } from '../../core/limits.js';
import { label } from '../../core/text.js';
import { packageSchema } from '../../execution-package/package.js';
import { loosenedFindings } from '../../execution-package/terms.js';
import { statOf } from '../../host/files.js';
import { commitAlone } from '../../host/git/commit.js';
import type { LocalKey } from '../../host/keys.js';
import { keyFromFile } from '../../host/keys.js';
import { openEnvelope } from '../../integrity/envelope.js';
import { bodyOf, formatOf, recordIn, type SignedRecord, signRecord } from '../../integrity/signed-record.js';
import { requireTrustedKey } from '../../integrity/trust-root.js';
import { namesReviewers } from '../../policy/policy.js';
import { qualificationSchema, reviewGrant } from '../../qualification/record.js';
import { releaseSchema } from '../../qualification/release.js';
import type { Approval } from '../../verdict/approvals.js';
import { Approvals } from '../../verdict/approvals.js';
import { evaluationSchema } from '../../verdict/evaluation.js';
import type { Finding } from '../../verdict/finding.js';
import { requireSameWorkspace } from '../../verdict/standing.js';
import { lastAskedAbout } from '../../workspace/approvals.js';
import type { Call } from '../../workspace/call.js';
import { verdictsOnBranch } from '../../workspace/history.js';
import { branchIn, exportRecord, readDocument, storedRecord, storeRecord } from '../../workspace/records.js';
import { openGoverned, type Workspace } from '../../workspace/workspace.js';
import type { ApprovalRequest } from '../discover/requests.js';
import { evaluationRequests } from '../discover/requests.js';
import type { EvaluationReview } from '../discover/review-evaluation.js';
import { reviewOf } from '../discover/review-evaluation.js';

async function requestsIn(workspace: Workspace, record: SignedRecord): Promise<ApprovalRequest[]> {
  if (record.kind === 'qualification') {
    const { context, manifest, findings } = bodyOf(record, 'qualification', qualificationSchema);
    requireSameWorkspace(workspace, context);
    const outcomes = manifest.evidence.map(({ caseId, outcome }) => `${caseId} ${outcome}`).join(', ');
    return [
      { message: `The outcomes of qualification run ${manifest.runId}: ${outcomes}.`, grants: [reviewGrant(manifest)] },
      ...(await evaluationRequests(workspace, record.digest, findings)),
    ];
  }
  const { context, findings } = findingsIn(record);
  requireSameWorkspace(workspace, context);
  return evaluationRequests(workspace, record.digest, findings);
}

function findingsIn(record: SignedRecord): { context: { workspaceId: string }; findings: Finding[] } {
  switch (record.kind) {
    case 'release': {
      const { context, blockers } = bodyOf(record, 'release', releaseSchema);
      return { context, findings: blockers };
    }
    case 'audit': {
      const { context, guarded = [] } = bodyOf(record, 'audit', auditSchema);
      return { context, findings: guarded };
    }
    case 'execution-package': {
      const content = bodyOf(record, 'execution-package', packageSchema);
      return { context: content, findings: loosenedFindings(content, new Approvals(content.workspaceId, [])) };
    }
    default:
      return bodyOf(record, 'evaluation', evaluationSchema);
  }
}

function requireReviewerKey({ policy: { trustRoot }, session }: Workspace, record: SignedRecord, keyId: string): void {
  const isServerKey =
    record.envelope.signatures.some(({ keyid }) => keyid === keyId) ||
    (statOf(session.defaultKeyFile) && keyFromFile(session.defaultKeyFile).keyId === keyId);
  if (isServerKey)
    refuse(
      'reviewer-key-needed',
      "The policy names reviewers, and a server's key cannot approve. Pass your own key with --key.",
    );
  if (trustRoot) requireTrustedKey(trustRoot, keyId, 'approval', session.now());
}

export const approvalOf = (
  { id, session }: Workspace,
  report: string,
  requests: readonly ApprovalRequest[],
  via: Approval['via'],
): Approval => ({
  format: formatOf('approval'),
  workspaceId: id,
  report,
  approvedAt: session.now().toISOString(),
  grants: requests.flatMap(({ grants }) => grants),
  via,
  by: session.git?.config.userName && label(session.git.config.userName),
});

async function latestForAPerson(workspace: Workspace): Promise<string> {
  const asked = lastAskedAbout(workspace);
  if (asked && (await storedRecord(workspace, asked))) return asked;
  // That note is only a cache, and evaluations are in the history too.
  for await (const { needsHuman, report } of verdictsOnBranch(workspace)) if (needsHuman) return report;
  return refuse(
    'nothing-to-approve',
    `No report on ${branchIn(workspace)} needs a person. Check that --state is the server's, or name the report.`,
  );
}

/**
 * Records a person's approval of exactly what `confirm` showed them. It gives how they agreed, or undefined if they did not.
 * The report's own signature is not checked: the
 * approval covers the grants that were shown, whoever proposed them.
 */
export async function approve(
  named: string | undefined,
  { session }: Call,
  confirm: (requests: ApprovalRequest[], needsTerminal: boolean, review?: EvaluationReview) => Promise<Approval['via']>,
  /** Opens a key that has a passphrase. What that signs is committed at once. */
  unlock?: () => Promise<LocalKey>,
) {
  const workspace = await openGoverned(session);
  const report = named ?? (await latestForAPerson(workspace));
  const record = recordIn(openEnvelope((await readDocument(workspace, report, 'report', LIMITS.recordBytes)).value));
  const requests = await requestsIn(workspace, record);
  if (requests.length === 0)
    refuse(
      'nothing-to-approve',
      'Nothing in this report is for a person to approve. An approval never clears a failed test or bound.',
    );
  const travels = namesReviewers(workspace.policy);
  if (travels && !unlock) requireReviewerKey(workspace, record, session.key().keyId);
  const via = await confirm(
    requests,
    !travels,
    record.kind === 'evaluation' ? await reviewOf(workspace, record) : undefined,
  );
  if (!via)
    return {
      ok: false,
      code: 'declined',
      next: ['Nothing was approved. Undo or mend the change, and evaluate again.'],
    };
  const own = travels ? await unlock?.() : undefined;
  if (own) requireReviewerKey(workspace, record, own.keyId);
  const body = approvalOf(workspace, record.digest, requests, via);
  const approval = travels
    ? signRecord('approval', body, own ?? session.key())
    : await storeRecord(workspace, 'approval', body);
  const path = travels ? exportRecord(workspace, approval).path : undefined;
  const needsCommit = path !== undefined && record.kind !== 'qualification';
  const isCommitted = needsCommit && own && (await commitAlone(workspace.root, path, 'Approve what Gatewright held'));
  const again =
    record.kind === 'qualification'
      ? `Qualify again with review ${path ?? approval.digest}.`
      : 'The same call can now be made again.';
  return {
    ok: true,
    branch: workspace.branch,
    approval: approval.digest,
    approved: body.grants.length,
    path,
    next: [
      needsCommit
        ? `${isCommitted ? 'It is committed. Push it' : `Commit ${path}`}, so that it reaches CI. ${again}`
        : again,
    ],
  };
}
