import { refuse } from '../../core/errors.js';
import { shellWord } from '../../core/text.js';
import type { Git } from '../../host/git/git.js';

export interface Commits {
  head: string | undefined;
  branch: string | undefined;
  trusted: string | undefined;
  /** The merge base of HEAD and the trusted commit. */
  base: string | undefined;
  /** The command that fetches what this clone lacks of the trusted branch. Nothing promotes until it has run. */
  toFetch: string | undefined;
}

/** Where trust comes from when there is no remote to ask. */
export interface TrustSource {
  trustedRef?: string | undefined;
  headAtStart: string | undefined;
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

function fetchCommand(git: Git): string {
  const { remotes } = git.config;
  const remote = shellWord(remotes.includes('origin') ? 'origin' : (remotes[0] ?? 'origin'));
  const fetch = `git fetch ${git.isShallow() ? '--unshallow ' : ''}${remote}`;
  return git.refs.remote
    ? fetch
    : `git remote set-branches ${remote} '*' && ${fetch} && git remote set-head ${remote} --auto`;
}

/** A clone that has a remote but not its default branch trusts nothing, least of all its own branch. */
export async function trustedCommitOf(git: Git, { trustedRef, headAtStart }: TrustSource): Promise<string | undefined> {
  if (trustedRef) return git.trustedCommit(trustedRef);
  return git.refs.remote?.id ?? (git.config.remotes.length > 0 ? undefined : headAtStart);
}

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
  const { head, remote } = git.refs;
  const local = !source.trustedRef && !remote && git.config.remotes.length === 0;
  const trusted = await trustedCommitOf(git, source);
  const [base, branch, committedAt] = await Promise.all([
    head && trusted && git.mergeBase(head, trusted),
    git.branch(),
    trusted && !local && git.committedAt(trusted),
  ]);

  if (local && head !== trusted)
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
  return { head, branch, trusted, base, toFetch: lacking ? fetchCommand(git) : undefined };
}
