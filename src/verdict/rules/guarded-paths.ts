import type { Change } from '../../core/files/change.js';
import type { Approvals } from '../approvals.js';
import type { Finding, Grant } from '../finding.js';
import { finding, grantKey } from '../finding.js';

/** How the files that only a person may change differ from the base, by the finding that each kind raises. */
export type GuardedChanges = Record<(typeof GUARDED_CODES)[number], readonly Change[]>;

/** What was seen around some commands. */
export interface Watched {
  before: GuardedChanges;
  /** Undefined if nothing ran. */
  after?: {
    guarded: GuardedChanges;
    /** Source files whose content differs from before the run. */
    edited: string[];
    /** Protected files that were written, whatever they hold now. */
    touched: string[];
  };
}

export const GUARDED_CODES = ['protected-path', 'policy-changed', 'baseline-changed', 'needs-filter'] as const;

/** Edits that only a person can accept, and edits made while commands ran. */
export function guardedFindings({ before, after }: Watched, approvals: Approvals): Finding[] {
  const findings = GUARDED_CODES.flatMap((code) => {
    const seen = [...before[code], ...(after?.guarded[code] ?? [])].map(
      (change): Grant => ({
        code,
        name: change.path,
        version: `${change.before ?? 'absent'} -> ${change.after ?? 'absent'}`,
      }),
    );
    const grants = [...new Map(seen.map((grant) => [grantKey(grant), grant])).values()].filter(
      (grant) => !approvals.cover(grant),
    );
    return grants.length > 0 ? [finding(code, [...new Set(grants.map(({ name }) => name))], { grants })] : [];
  });
  if (after?.edited.length) findings.push(finding('source-changed', { paths: after.edited, undone: false }));
  else if (after?.touched.length) findings.push(finding('source-changed', { paths: after.touched, undone: true }));
  return findings;
}
