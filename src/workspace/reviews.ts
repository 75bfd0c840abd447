import { matcher } from '../core/globs.js';
import { sortedSet } from '../core/order.js';
import { quote } from '../core/text.js';
import { idOfEntry } from '../host/git/content-id.js';
import { digestOf, sameJson } from '../integrity/digest.js';
import { evidenceRules, TESTS_PROVIDER } from '../policy/policy.js';
import type { SignedApproval } from '../verdict/approvals.js';
import { approvingReviews, reviewCovers } from '../verdict/rules/reviews.js';
import type { Workspace } from './workspace.js';

/** The reviews of the pull request that CI is judging, as approvals. */
export async function reviewApprovals(workspace: Workspace): Promise<SignedApproval[]> {
  const {
    session: { git, pullRequest },
    policy,
    trusted,
    id: workspaceId,
  } = workspace;
  if (!git || !pullRequest || !trusted || !(await git.commit(pullRequest.head))) return [];
  /** What the pull request made of each path at one of its commits. The target branch's own changes are left out. */
  const proposedAt = async (commit: string) => {
    const [base, tree] = await Promise.all([git.tree(await git.mergeBase(commit, trusted)), git.tree(commit)]);
    const paths = sortedSet([...base.paths, ...tree.paths]).filter(
      (path) => !sameJson(base.get(path) ?? null, tree.get(path) ?? null),
    );
    return new Map(paths.map((path) => [path, JSON.stringify(tree.get(path) ?? null)]));
  };
  const now = await proposedAt(pullRequest.head);
  const checkedOut = await git.tree(workspace.head);
  const committed = (path: string) => {
    const entry = checkedOut.get(path);
    return entry && idOfEntry(entry);
  };
  const isTestFile = matcher(evidenceRules(policy).get(TESTS_PROVIDER)?.testFiles ?? [], workspace);
  const approvals: SignedApproval[] = [];
  for (const { login, commit } of approvingReviews(pullRequest, policy)) {
    if (!commit || !(await git.commit(commit))) {
      workspace.warnings.push(
        `The commit that ${quote(login)} approved is no longer on the branch, so the review must be given again.`,
      );
      continue;
    }
    const then = await proposedAt(commit);
    const changedSince = sortedSet([...then.keys(), ...now.keys()]).filter((path) => then.get(path) !== now.get(path));
    approvals.push({
      digest: digestOf([login, commit]),
      keyId: login,
      body: { workspaceId, grants: [], via: 'review' },
      covers: (grant) => reviewCovers(grant, { changedSince, committed, isTestFile }),
    });
  }
  return approvals;
}
