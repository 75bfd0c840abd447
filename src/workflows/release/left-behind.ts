import { loosenedFindings } from '../../execution-package/terms.js';
import { openOwnPackage } from '../../execution-package/verify.js';
import { releaseSchema } from '../../qualification/release.js';
import type { Approvals } from '../../verdict/approvals.js';
import { type Finding, finding } from '../../verdict/finding.js';
import type { Part } from '../../verdict/rules/release.js';
import { recordsOf } from '../../workspace/records.js';
import type { Workspace } from '../../workspace/workspace.js';
import { packagesBegun } from '../hand-off/find-package.js';

async function releasedParts(workspace: Workspace): Promise<Set<string>> {
  const digests = new Set<string>();
  for await (const { body } of recordsOf(workspace, 'release'))
    if (body.decision === 'PROMOTE')
      for (const { digest } of releaseSchema.shape.components.parse(body.components)) digests.add(digest);
  return digests;
}

/** A commit makes a package stale, and must not rid a release of its tasks and terms. */
export async function leftBehind(
  workspace: Workspace,
  parts: readonly Part[],
  approvals: Approvals,
): Promise<Finding[]> {
  const present = new Set(parts.flatMap((part) => (part.kind === 'execution-package' ? part.terms.featureId : [])));
  const begun = (await packagesBegun(workspace)).filter(({ record }) => !present.has(String(record.body.featureId)));
  const released = begun.length > 0 ? await releasedParts(workspace) : new Set();
  return begun.flatMap(({ record }) => {
    const { digest } = record;
    const { content, pendingTasks } = openOwnPackage(record, undefined, workspace.session.now());
    const { featureId, approvalRequirements = [], gates = [] } = content;
    const demands = [
      ...pendingTasks,
      ...approvalRequirements,
      ...gates.filter(({ evidenceRequired }) => evidenceRequired),
      ...loosenedFindings(content, approvals),
    ];
    const grant = { code: 'package-left-behind', name: featureId, version: digest };
    if (demands.length === 0 || released.has(digest) || approvals.cover(grant)) return [];
    const pending = pendingTasks.map(({ taskId }) => taskId);
    return finding('package-left-behind', { featureId, digest, pending }, { grants: [grant] });
  });
}
