import { quoteSome } from '../../core/text.js';
import { ASK_A_PERSON, entry } from './entry.js';

export const WORKSPACE_FINDINGS = {
  'protected-path': entry<string[]>({
    outcome: 'ROLLBACK',
    approvable: true,
    cause: 'A path under `protect`, ignored or not, was edited, added or removed since the base.',
    remedy: ASK_A_PERSON,
    message: (paths) => `Protected paths differ from the base: ${quoteSome(paths)}.`,
  }),
  'policy-changed': entry<string[]>({
    outcome: 'HOLD',
    approvable: true,
    cause: 'The policy or a floor pack differs from the base.',
    remedy: ASK_A_PERSON,
    message: (paths) =>
      `The policy or a floor pack was edited, and the trusted version still applies: ${quoteSome(paths)}.`,
  }),
  'baseline-changed': entry<string[]>({
    outcome: 'HOLD',
    approvable: true,
    cause: 'A baseline that the policy pins differs from the base.',
    remedy: ASK_A_PERSON,
    message: (paths) => `A pinned baseline was edited, and the trusted version still applies: ${quoteSome(paths)}.`,
  }),
  'needs-filter': entry<string[]>({
    outcome: 'HOLD',
    approvable: true,
    cause:
      "A file differs from its commit in a way that only one of git's clean filters could explain, and Gatewright runs none.",
    remedy: 'Judge a checkout that was made without the filter, or ask a person to approve the files as they are.',
    message: (paths) =>
      `git calls ${quoteSome(paths)} unchanged, but only by running a clean filter (see .gitattributes), which Gatewright never does.`,
  }),
  'trusted-branch-missing': entry<string>({
    outcome: 'HOLD',
    cause:
      'The clone has a remote, but lacks its default branch or the history that leads to it, or several branches could be the default.',
    remedy: 'Fetch the default branch with its history, or pass --trusted-ref.',
    message: () =>
      "This clone does not show which branch is the project's default, or lacks it or its history back to where this branch forked. A branch is never judged by its own policy.",
    remedyFor: (command) => `Run \`${command}\`, or pass --trusted-ref.`,
  }),
  'changes-elsewhere': entry<string[]>({
    outcome: 'HOLD',
    cause: 'No `workspace` was named, the root is unchanged, and another worktree has changes.',
    remedy: 'Pass the worktree that you work in as "workspace", or "." to judge the root as it is.',
    message: (worktrees) => `Nothing has changed here, but these worktrees have changes: ${quoteSome(worktrees)}.`,
  }),
  'base-outdated': entry<string[]>({
    outcome: 'HOLD',
    cause:
      'The trusted branch has changed protected paths since this branch forked, so old graders judged it. An evaluation warns, and a release holds.',
    remedy: 'Merge or rebase onto the trusted branch, then evaluate again.',
    message: (paths) =>
      `The trusted branch has newer versions of protected paths than this branch: ${quoteSome(paths)}.`,
  }),
  'install-elsewhere': entry<string[]>({
    outcome: 'HOLD',
    cause:
      "The tests imported one of the project's own packages from another checkout, or from an installed copy that differs.",
    remedy:
      'Install the project from this folder (`pip install -e .`, or your package manager), or have a person set PYTHONPATH in the command.',
    message: (packages) =>
      `The tests load ${quoteSome(packages)} from an install that leads elsewhere, so they did not test this code.`,
  }),
  'source-changed': entry<{ paths: string[]; undone: boolean }>({
    outcome: 'HOLD',
    cause:
      'While commands ran, the source changed, a protected file was written, or a changed file was other code for a while.',
    remedy:
      'Evaluate again without editing. If a command writes those files, git-ignore them, or have a person list them as its outputs.',
    message: ({ paths, undone }) =>
      `${undone ? 'Files were written and put back' : 'The source changed'} while commands ran: ${quoteSome(paths)}.`,
    remedyFor: ({ undone }) =>
      undone ? 'Evaluate again without touching them. A command must not write them either.' : undefined,
  }),
  'dirty-tree': entry<'release' | 'qualification'>({
    outcome: 'HOLD',
    cause: 'A release or a qualification is of a commit, and the tree has uncommitted changes.',
    remedy: 'Commit them, and git-ignore result files.',
    message: (kind) =>
      kind === 'release'
        ? 'The tree has uncommitted changes.'
        : 'The tree has uncommitted edits, and a qualification is of a commit.',
    remedyFor: (kind) => (kind === 'release' ? undefined : 'Commit them, then run again.'),
  }),
};
