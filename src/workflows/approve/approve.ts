import { refuse } from '../../core/errors.js';
import { own } from '../../core/json.js';
import { LIMITS } from '../../core/limits.js';
import { statOf } from '../../host/files.js';
import { keyFromFile } from '../../host/keys.js';
import { openEnvelope } from '../../integrity/envelope.js';
import { bodyOf, formatOf, recordIn, type SignedRecord, signRecord } from '../../integrity/signed-record.js';
import { requireTrustedKey } from '../../integrity/trust-root.js';
import { namesReviewers } from '../../policy/policy.js';
import { qualificationSchema, reviewGrant } from '../../qualification/record.js';
import { releaseSchema } from '../../qualification/release.js';
import { digestOfItems, itemGrants } from '../../verdict/details.js';
import { evaluationSchema } from '../../verdict/evaluation.js';
import type { Finding, Grant } from '../../verdict/finding.js';
import { contextOfQuestion, describeItem } from '../../verdict/next-steps.js';
import { requireSameWorkspace } from '../../verdict/standing.js';
import type { Call } from '../../workspace/call.js';
import { detailsOf } from '../../workspace/details.js';
import { exportRecord, readDocument, storeRecord } from '../../workspace/records.js';
import { openGoverned, type Workspace } from '../../workspace/workspace.js';

/** What a person is asked to accept. */
export interface ApprovalRequest {
  message: string;
  grants: Grant[];
  /** Each grant in words, where its name alone does not say what is asked. */
  lines?: string[] | undefined;
}

async function evaluationRequests(
  workspace: Workspace,
  digest: string,
  findings: readonly Finding[],
): Promise<ApprovalRequest[]> {
  const details = await detailsOf(workspace, digest);
  return findings
    .filter(({ needsHuman }) => needsHuman)
    .map(({ code, message, grants = [], itemsDigest, itemsVersion }) => {
      const items = own(details, code) ?? [];
      if (itemsDigest && itemsDigest !== digestOfItems(items)) {
        refuse(
          'items-unavailable',
          'The report names tests or items that only the store that made it has. Run `gatewright evaluate` here, and approve that report.',
        );
      }
      if (!itemsDigest) return { message, grants };
      const lines = items.some(({ text }) => text) ? items.map((item) => describeItem(item, 1_000)) : undefined;
      return {
        message: message + contextOfQuestion(code, details),
        grants: itemGrants({ code, itemsVersion }, items),
        lines,
      };
    });
}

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
  const body =
    record.kind === 'release'
      ? bodyOf(record, 'release', releaseSchema)
      : bodyOf(record, 'evaluation', evaluationSchema);
  requireSameWorkspace(workspace, body.context);
  return evaluationRequests(workspace, record.digest, 'blockers' in body ? body.blockers : body.findings);
}

function requireReviewerKey({ policy: { trustRoot }, session }: Workspace, record: SignedRecord): void {
  const { keyId } = session.key();
  const isServerKey =
    record.envelope.signatures[0].keyid === keyId ||
    (statOf(session.defaultKeyFile) && keyFromFile(session.defaultKeyFile).keyId === keyId);
  if (isServerKey)
    refuse(
      'reviewer-key-needed',
      "The policy names reviewers, and a server's key cannot approve. Pass your own key with --key.",
    );
  if (trustRoot) requireTrustedKey(trustRoot, keyId, 'approval', session.now());
}

/**
 * Records a person's approval of exactly what `confirm` showed them. The report's own signature is not checked: the
 * approval covers the grants that were shown, whoever proposed them.
 */
export async function approve(
  report: string,
  { session }: Call,
  confirm: (requests: ApprovalRequest[], needsTerminal: boolean) => Promise<boolean>,
) {
  const workspace = await openGoverned(session);
  const record = recordIn(openEnvelope((await readDocument(workspace, report, 'report', LIMITS.recordBytes)).value));
  const requests = await requestsIn(workspace, record);
  if (requests.length === 0)
    refuse(
      'nothing-to-approve',
      'Nothing in this report is for a person to approve. An approval never clears a failed test or bound.',
    );
  const travels = namesReviewers(workspace.policy);
  if (travels) requireReviewerKey(workspace, record);
  if (!(await confirm(requests, !travels))) return { ok: false, code: 'declined' };
  const grants = requests.flatMap((request) => request.grants);
  const body = {
    format: formatOf('approval'),
    workspaceId: workspace.id,
    report: record.digest,
    approvedAt: session.now().toISOString(),
    grants,
  };
  const approval = travels
    ? signRecord('approval', body, session.key())
    : await storeRecord(workspace, 'approval', body);
  const path = travels ? exportRecord(workspace, approval) : undefined;
  const again =
    record.kind === 'qualification'
      ? `Qualify again with review ${path ?? approval.digest}.`
      : 'The same call can now be made again.';
  return {
    ok: true,
    approval: approval.digest,
    approved: grants.length,
    path,
    next: [path && record.kind !== 'qualification' ? `Commit ${path}, so that it reaches CI. ${again}` : again],
  };
}
