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
  'source-changed': entry<{ paths: string[]; undone: boolean }>({
    outcome: 'HOLD',
    cause: 'The source changed, or a protected file was written, while commands ran.',
    remedy:
      'Evaluate again without editing. If a command writes those files, git-ignore them, or have a person list them as its outputs.',
    message: ({ paths, undone }) =>
      `${undone ? 'Protected paths were written' : 'The source changed'} while commands ran: ${quoteSome(paths)}.`,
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
