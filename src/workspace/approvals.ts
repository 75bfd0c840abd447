import * as z from 'zod';
import { attempt, GatewrightError } from '../core/errors.js';
import { LIMITS } from '../core/limits.js';
import { digestSchema, instantSchema } from '../core/schema.js';
import { label } from '../core/text.js';
import { parseBytes } from '../host/documents.js';
import { expand, OWN_FOLDER, readBounded } from '../host/paths.js';
import { authenticateRecord, formatOf, type SignedRecord } from '../integrity/signed-record.js';
import type { Policy } from '../policy/policy.js';
import { type Grant, grantKey, grantSchema } from '../verdict/finding.js';
import { bodyOf, storedRecord } from './records.js';
import type { Workspace } from './workspace.js';

export const approvalSchema = z.strictObject({
  format: z.literal(formatOf('approval')),
  workspaceId: z.string(),
  report: digestSchema,
  approvedAt: instantSchema,
  grants: z.array(grantSchema),
});

export const namesReviewers = (policy: Policy): boolean =>
  policy.trustRoot?.keys.some((key) => key.purposes.includes('approval')) === true;

async function approvalRecords(workspace: Workspace): Promise<SignedRecord[]> {
  const { policy, root, session, store, warnings } = workspace;
  const { trustRoot } = policy;
  if (!trustRoot || !namesReviewers(policy)) {
    const records = await Promise.all(
      (await store.backend.keys('approval')).map((key) => storedRecord(workspace, `sha256:${key}`, ['approval'])),
    );
    return records.filter((record) => record !== undefined);
  }
  const reviewers = {
    ...trustRoot,
    keys: trustRoot.keys.filter(({ publicKey }) => publicKey !== session.key().publicKey),
  };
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

/** What people have approved for a workspace, and which of those approvals a call relied on. */
export class Approvals {
  readonly #byGrant = new Map<string, { digest: string; keyId: string }>();
  readonly #used = new Set<{ digest: string; keyId: string }>();

  static async of(workspace: Workspace): Promise<Approvals> {
    const approvals = new Approvals();
    for (const record of await approvalRecords(workspace)) {
      const { workspaceId, grants } = bodyOf(record, 'approval', approvalSchema);
      const approval = { digest: record.digest, keyId: record.envelope.signatures[0].keyid };
      for (const grant of workspaceId === workspace.id ? grants : []) approvals.#byGrant.set(grantKey(grant), approval);
    }
    return approvals;
  }

  cover(grant: Grant): boolean {
    const approval = this.#byGrant.size > 0 ? this.#byGrant.get(grantKey(grant)) : undefined;
    if (approval) this.#used.add(approval);
    return approval !== undefined;
  }

  /** The key that approved this, if any did. */
  approverOf(grant: Grant): string | undefined {
    return this.cover(grant) ? this.#byGrant.get(grantKey(grant))?.keyId : undefined;
  }

  used(): { digest: string; keyId: string }[] {
    return [...this.#used];
  }
}
