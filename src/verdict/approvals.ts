import * as z from 'zod';
import { sortedSet } from '../core/order.js';
import { digestSchema, instantSchema } from '../core/schema.js';
import { formatOf } from '../integrity/signed-record.js';
import type { TrustRoot } from '../integrity/trust-root.js';
import type { Policy } from '../policy/policy.js';
import { namesReviewers } from '../policy/policy.js';
import type { Grant } from './finding.js';
import { grantKey, grantSchema } from './finding.js';
import type { UsedApproval } from './record-context.js';
import { viaSchema } from './record-context.js';

export const approvalSchema = z.strictObject({
  format: z.literal(formatOf('approval')),
  workspaceId: z.string(),
  report: digestSchema,
  approvedAt: instantSchema,
  grants: z.array(grantSchema),
  via: viaSchema.optional(),
  /** The name that git has for the person. Only the key is checked. */
  by: z.string().optional(),
});

export type Approval = z.infer<typeof approvalSchema>;

/** An approval whose signature has been checked. */
export interface SignedApproval {
  digest: string;
  keyId: string;
  body: Pick<Approval, 'workspaceId' | 'grants' | 'via' | 'by'> & Partial<Pick<Approval, 'report' | 'approvedAt'>>;
  /** Whether it also covers a grant that it does not name, as a review covers the content of its commit. */
  covers?(grant: Grant): boolean;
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
  readonly #unnamed: SignedApproval[];
  readonly #used = new Set<SignedApproval>();

  constructor(workspaceId: string, approvals: readonly SignedApproval[]) {
    this.#unnamed = approvals.filter(({ covers }) => covers);
    for (const approval of approvals.filter(({ body }) => body.workspaceId === workspaceId))
      for (const grant of approval.body.grants) this.#byGrant.set(grantKey(grant), approval);
  }

  /** The key that approved this, if any did. */
  approverOf(grant: Grant): string | undefined {
    if (this.#byGrant.size + this.#unnamed.length === 0) return undefined;
    const approval = this.#byGrant.get(grantKey(grant)) ?? this.#unnamed.find((review) => review.covers?.(grant));
    if (approval) this.#used.add(approval);
    return approval?.keyId;
  }

  cover(grant: Grant): boolean {
    return this.approverOf(grant) !== undefined;
  }

  signed(): SignedApproval[] {
    return [...new Set([...this.#byGrant.values(), ...this.#unnamed])];
  }

  find(digest: string): SignedApproval | undefined {
    return this.signed().find((approval) => approval.digest === digest);
  }

  all(): string[] {
    return sortedSet(this.signed().map(({ digest }) => digest));
  }

  used(): UsedApproval[] {
    return [...this.#used].map(({ digest, keyId, body: { via } }) => ({ digest, keyId, ...(via && { via }) }));
  }
}
