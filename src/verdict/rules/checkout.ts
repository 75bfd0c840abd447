import type { Finding } from '../finding.js';
import { finding } from '../finding.js';

/** Whether the folder being judged is the one that the caller means, under a policy that can be trusted. */
export interface CheckoutFacts {
  /** The command that fetches what this clone lacks of the trusted branch. */
  toFetch: string | undefined;
  /** Other worktrees with changes, if this one has none and the caller named none. */
  changedElsewhere: string[];
  /** The project's own packages that its commands loaded from somewhere else. */
  installedElsewhere: string[];
}

export function checkoutFindings({ toFetch, changedElsewhere, installedElsewhere }: CheckoutFacts): Finding[] {
  const findings: Finding[] = [];
  if (toFetch) findings.push(finding('trusted-branch-missing', toFetch));
  if (changedElsewhere.length > 0) findings.push(finding('changes-elsewhere', changedElsewhere));
  if (installedElsewhere.length > 0) findings.push(finding('install-elsewhere', installedElsewhere));
  return findings;
}
