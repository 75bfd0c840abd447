import { attempt, GatewrightError } from '../core/errors.js';
import { LIMITS } from '../core/limits.js';
import { label, shellWord } from '../core/text.js';
import { parseBytes } from '../host/documents.js';
import { readBounded } from '../host/files.js';
import { expand, OWN_FOLDER } from '../host/paths.js';
import { authenticateRecord, bodyOf, type SignedRecord } from '../integrity/signed-record.js';
import { namesReviewers } from '../policy/policy.js';
import { Approvals, approvalSchema, reviewersOf } from '../verdict/approvals.js';
import { storedRecord } from './records.js';
import type { Workspace } from './workspace.js';

async function approvalRecords(workspace: Workspace): Promise<SignedRecord[]> {
  const { policy, root, session, store, warnings } = workspace;
  const reviewers = namesReviewers(policy) ? reviewersOf(policy, session.key().publicKey) : undefined;
  if (!reviewers) {
    const records = await Promise.all(
      (await store.backend.keys('approval')).map((key) => storedRecord(workspace, `sha256:${key}`, ['approval'])),
    );
    return records.filter((record) => record !== undefined);
  }
  return expand(root, `${OWN_FOLDER}/approvals/*.json`).flatMap(({ path, absolute }) => {
    const record = attempt(() =>
      authenticateRecord(parseBytes(readBounded(absolute, path, LIMITS.recordBytes), path), reviewers, session.now()),
    );
    if (!(record instanceof GatewrightError)) return record.kind === 'approval' ? [record] : [];
    warnings.push(
      `The approval ${label(path)} is ignored (${record.code}): it needs the key of a reviewer, which the server's own is not.`,
    );
    return [];
  });
}

export async function approvalsOf(workspace: Workspace): Promise<Approvals> {
  const signed = (await approvalRecords(workspace)).map((record) => ({
    digest: record.digest,
    keyId: record.envelope.signatures[0].keyid,
    body: bodyOf(record, 'approval', approvalSchema),
  }));
  return new Approvals(workspace.id, signed);
}

/** The command for a person, with the flags that make it find the same store and policy. */
export function approvalAdvice({ session: { settings } }: Workspace, report: string): string {
  const flags = [
    settings.state && '--state',
    settings.policy && '--policy',
    settings.trustedRef && '--trusted-ref',
  ].filter(Boolean);
  const command = `gatewright approve ${shellWord(report)}`;
  return `Stop and ask a person to review this, and to run \`${command}\` in the workspace${flags.length > 0 ? ` with the server's ${flags.join(' and ')}` : ''}. Then call again.`;
}
