import { z } from 'zod';
import { digestSchema, instantSchema } from '../core/schema.js';
import { formatOf } from '../integrity/signed-record.js';
import type { TrustRoot } from '../integrity/trust-root.js';
import type { Policy } from '../policy/policy.js';
import { namesReviewers } from '../policy/policy.js';
import type { Grant } from './finding.js';
import { grantKey, grantSchema } from './finding.js';

export const approvalSchema = z.strictObject({
  format: z.literal(formatOf('approval')),
  workspaceId: z.string(),
  report: digestSchema,
  approvedAt: instantSchema,
  grants: z.array(grantSchema),
});

export type Approval = z.infer<typeof approvalSchema>;

/** An approval whose signature has been checked. */
export interface SignedApproval {
  digest: string;
  keyId: string;
  body: Pick<Approval, 'workspaceId' | 'grants'>;
}

/** The keys whose approvals count, where the policy names reviewers. The server's own is never among them. */
export function reviewersOf(policy: Policy, serverPublicKey: string): TrustRoot | undefined {
  const { trustRoot } = policy;
  if (!trustRoot || !namesReviewers(policy)) return undefined;
  return { ...trustRoot, keys: trustRoot.keys.filter(({ publicKey }) => publicKey !== serverPublicKey) };
}

/** What people have approved for one workspace, and which of those approvals a call relied on. */
export class Approvals {
  readonly #byGrant = new Map<string, SignedApproval>();
  readonly #used = new Set<SignedApproval>();

  constructor(workspaceId: string, approvals: readonly SignedApproval[]) {
    for (const approval of approvals.filter(({ body }) => body.workspaceId === workspaceId))
      for (const grant of approval.body.grants) this.#byGrant.set(grantKey(grant), approval);
  }

  /** The key that approved this, if any did. */
  approverOf(grant: Grant): string | undefined {
    const approval = this.#byGrant.size > 0 ? this.#byGrant.get(grantKey(grant)) : undefined;
    if (approval) this.#used.add(approval);
    return approval?.keyId;
  }

  cover(grant: Grant): boolean {
    return this.approverOf(grant) !== undefined;
  }

  used(): { digest: string; keyId: string }[] {
    return [...this.#used].map(({ digest, keyId }) => ({ digest, keyId }));
  }
}
