import * as z from 'zod';
import { mapValues } from '../../core/json.js';
import { digestOf, hexOf } from '../../integrity/digest.js';
import { bodyOf, formatOf } from '../../integrity/signed-record.js';
import type { Store } from '../../store/store.js';
import type { Approval, SignedApproval } from '../../verdict/approvals.js';
import type { Details } from '../../verdict/details.js';
import { named } from '../../verdict/details.js';
import { evaluationSchema } from '../../verdict/evaluation.js';
import type { Grant } from '../../verdict/finding.js';
import { baselineVersion, isLossCode } from '../../verdict/rules/evidence.js';
import { storedRecord } from '../records.js';
import { baseTreeOf } from '../scan/source-state.js';
import type { Workspace } from '../workspace.js';

// What 0.1.0 stored, in today's shapes. The store itself is never rewritten, and no other code knows the old ones.

export const itemNamesSchema = z.object({
  format: z.literal(formatOf('item-names')),
  names: z.record(z.string(), z.array(z.string())),
});

/** It kept the names behind a report's findings, and nothing else of them. */
export async function upgradedDetails(store: Store, report: string): Promise<Details> {
  return mapValues((await store.get('item-names', hexOf(report), itemNamesSchema))?.names ?? {}, named);
}

const lacksVersion = ({ code, version }: Grant) => version === undefined && isLossCode(code);

/**
 * It approved a lost test by its name alone. Such a grant holds against the baselines that its report used or, where
 * that report is not at hand, until the approval's file has been merged.
 */
export async function upgradedApproval(
  workspace: Workspace,
  body: Approval,
  path: string | undefined,
): Promise<Pick<SignedApproval, 'body' | 'covers'>> {
  const bare = body.workspaceId === workspace.id ? body.grants.filter(lacksVersion) : [];
  if (bare.length === 0) return { body };
  const record = await storedRecord(workspace, body.report, ['evaluation']);
  const evidence = record ? bodyOf(record, 'evaluation', evaluationSchema).evidence : [];
  const versions = evidence.map(({ provider }) => baselineVersion(evidence, provider));
  const grants = body.grants.flatMap((grant) =>
    lacksVersion(grant) ? versions.map((version) => ({ ...grant, version })) : grant,
  );
  const holdsByName = !record && !(path && (await baseTreeOf(workspace))?.has(path));
  const covers = ({ code, name }: Grant) => bare.some((grant) => grant.code === code && grant.name === name);
  return { body: { ...body, grants }, ...(holdsByName && { covers }) };
}

/** It kept no order of a feature's packages, so any stored package may be one of them. */
export const unorderedPackages = (store: Store): Promise<string[]> => store.backend.keys('execution-package');

/** It bound a package to the whole policy, keys included. `then` is that policy, if only its keys have changed since. */
export const wholePolicyDigests = (workspace: Workspace, then: unknown): (string | null)[] => [
  workspace.digest,
  ...(then === undefined ? [] : [digestOf(then)]),
];
