import { decodeJson } from '../core/decode.js';
import { asRefusal, attempt, GatewrightError } from '../core/errors.js';
import { LIMITS } from '../core/limits.js';
import { label, shellWord } from '../core/text.js';
import { readBounded } from '../host/files.js';
import { expand } from '../host/find-files.js';
import { OWN_FOLDER } from '../host/paths.js';
import { authenticateRecord, bodyOf, type SignedRecord } from '../integrity/signed-record.js';
import type { TrustRoot } from '../integrity/trust-root.js';
import { mayElicit, namesReviewers } from '../policy/policy.js';
import { readCache, writeCache } from '../store/cache-file.js';
import type { SignedApproval } from '../verdict/approvals.js';
import { Approvals, approvalSchema, reviewersOf } from '../verdict/approvals.js';
import { storedRecord } from './records.js';
import { reviewApprovals } from './reviews.js';
import { upgradedApproval } from './stored/upgrade.js';
import type { Workspace } from './workspace.js';

interface Found {
  record: SignedRecord;
  /** Where it lies in the workspace, if it travels as a file. */
  path?: string;
}

/** An approval that cannot be read approves nothing, and stops nothing. */
async function storedApprovals(workspace: Workspace): Promise<Found[]> {
  const found: Found[] = [];
  for (const key of await workspace.store.backend.keys('approval')) {
    const record = await storedRecord(workspace, `sha256:${key}`, ['approval']).catch(asRefusal);
    if (!(record instanceof GatewrightError)) found.push(...(record ? [{ record }] : []));
    else if (record.code === 'store-corrupt') workspace.warnings.push(`An approval is ignored. ${record.message}`);
    else throw record;
  }
  return found;
}

function approvalFiles(workspace: Workspace, reviewers: TrustRoot): Found[] {
  return expand(workspace, `${OWN_FOLDER}/approvals/*.json`).flatMap(({ path, absolute }) => {
    const record = attempt(() =>
      authenticateRecord(
        decodeJson(readBounded(absolute, path, LIMITS.recordBytes), path),
        reviewers,
        workspace.session.now(),
      ),
    );
    if (!(record instanceof GatewrightError)) return record.kind === 'approval' ? [{ record, path }] : [];
    workspace.warnings.push(
      `The approval ${label(path)} is ignored (${record.code}): it needs the key of a reviewer, which the server's own is not.`,
    );
    return [];
  });
}

export async function approvalsOf(workspace: Workspace): Promise<Approvals> {
  const { policy, session } = workspace;
  const reviewers = namesReviewers(policy) ? reviewersOf(policy, session.key().publicKey) : undefined;
  const signed: SignedApproval[] = [];
  for (const { record, path } of reviewers ? approvalFiles(workspace, reviewers) : await storedApprovals(workspace)) {
    const body = bodyOf(record, 'approval', approvalSchema);
    if (body.via === 'elicitation' && !mayElicit(policy)) continue;
    const keyId = record.envelope.signatures[0].keyid;
    signed.push({ digest: record.digest, keyId, ...(await upgradedApproval(workspace, body, path)) });
  }
  return new Approvals(workspace.id, [...signed, ...(await reviewApprovals(workspace))]);
}

const ASKED_VERSION = 'asked 1';
const askedFile = ({ session, root, branch }: Workspace) => session.cachePath('asked', `${root} ${branch}`);

/** The record of any kind that a person was last asked about in this checkout, on this branch. */
export const lastAskedAbout = (workspace: Workspace): string | undefined =>
  readCache<string>(askedFile(workspace), ASKED_VERSION);

/** In a CI job, the ways to approve that count there. */
export function waysInJob({ session: { job }, policy }: Workspace): string | undefined {
  if (!job) return undefined;
  const logins = job.host === 'github' ? (policy.approvals?.reviewers ?? []) : [];
  const ways = [
    logins.length > 0 &&
      `An approving review of the pull request by ${logins.join(' or ')} approves this, unless they wrote it.`,
    namesReviewers(policy) &&
      'To approve it with a key that the policy names, check the branch out, run "gatewright evaluate" and then "gatewright approve", and push the approval.',
  ].filter(Boolean);
  return (
    ways.join(' ') ||
    `The policy names nobody who can approve this in CI. Run "gatewright init --ci ${job.host}" on a terminal${job.host === 'github' ? ', or list logins under approvals.reviewers' : ''}, and merge that first.`
  );
}

/** Notes the record for a bare `approve`, and words the command with the flags that find the same store and policy. */
export function askForApproval(workspace: Workspace, report: string): string {
  const inJob = waysInJob(workspace);
  if (inJob) return `Stop and ask a person to review this. ${inJob}`;
  const { settings } = workspace.session;
  writeCache(askedFile(workspace), ASKED_VERSION, report);
  const flags = [
    settings.state && '--state',
    settings.policy && '--policy',
    settings.trustedRef && '--trusted-ref',
  ].filter(Boolean);
  const command = `gatewright approve ${shellWord(report)}`;
  return `Stop and ask a person to review this, and to run \`${command}\` in the workspace${flags.length > 0 ? ` with the server's ${flags.join(' and ')}` : ''}. Then call again.`;
}
