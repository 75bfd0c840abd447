import { refuse } from '../../core/errors.js';
import type { Git } from '../../host/git/git.js';
import type { TrustSource } from './trusted-branch.js';
import { AT_START, fetchCommand, remotesOf, trustedBranchOf } from './trusted-branch.js';

export interface Commits {
  head: string | undefined;
  branch: string | undefined;
  trusted: string | undefined;
  /** The name by which that commit was found. */
  trustedRef?: string | undefined;
  /** The merge base of HEAD and the trusted commit. */
  base: string | undefined;
  /** The command that fetches what this clone lacks of the trusted branch, or settles which that is. Nothing promotes until it has run. */
  toFetch: string | undefined;
}

const DAY_MS = 86_400_000;
const OLD_AFTER_DAYS = 14;
const NO_COMMITS: Commits = {
  head: undefined,
  branch: undefined,
  trusted: undefined,
  base: undefined,
  toFetch: undefined,
};

export async function findCommits(
  git: Git | undefined,
  source: TrustSource,
  now: Date,
  warnings: string[],
): Promise<Commits> {
  if (!git) {
    if (source.trustedRef)
      refuse('trusted-ref-invalid', '--trusted-ref needs a git repository, and --root is not in one.');
    warnings.push(
      'This folder is not a git repository, so protected paths, stale results and changed lines are not checked.',
    );
    return NO_COMMITS;
  }
  const { head } = git.refs;
  const remotes = remotesOf(git);
  const local = !source.trustedRef && remotes.length === 0;
  const found = await trustedBranchOf(git, source);
  const { id: trusted, name: trustedRef } = found;
  const [base, branch, committedAt] = await Promise.all([
    head && trusted && git.mergeBase(head, trusted),
    git.branch(),
    trusted && !local && git.history.committedAt(trusted),
  ]);

  if (local && head !== trusted && trustedRef === AT_START)
    warnings.push(
      'HEAD has moved since the server started. With no remote default branch and no --trusted-ref, the commit at start stays the trusted one.',
    );
  const days = committedAt ? Math.floor((now.getTime() - committedAt.getTime()) / DAY_MS) : 0;
  if (days > OLD_AFTER_DAYS)
    warnings.push(`The trusted commit is ${days} days old. If the default branch has moved since, run \`git fetch\`.`);
  const lacking = !local && !source.trustedRef && (!trusted || (!base && git.isShallow()));
  if (head && trusted && !base && !lacking)
    warnings.push(
      'HEAD and the trusted commit have no common ancestor here, so files are compared with the trusted commit itself. Fetch the full history.',
    );
  const remote = remotes.find((name) => trustedRef?.startsWith(`${name}/`)) ?? 'origin';
  const toFetch = 'toRun' in found ? found.toRun : fetchCommand(git, remote, true);
  return { head, branch, trusted, trustedRef, base, toFetch: lacking ? toFetch : undefined };
}
