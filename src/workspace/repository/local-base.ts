import { statOf } from '../../host/files.js';
import type { Git } from '../../host/git/git.js';
import { POLICY_FILE } from '../../policy/policy.js';
import { readCache, writeCache } from '../../store/cache-file.js';

// With no remote, the trusted commit is where the agent started. A hook starts later, when HEAD may be the agent's own.

const VERSION = 'base 1';
/** Commits are dated to the second. */
const MARGIN_MS = 2_000;

interface Keeper {
  git: Git | undefined;
  cachePath(kind: 'bases', name: string): string;
}

const fileOf = (keeper: Keeper, conversation = '') =>
  keeper.cachePath('bases', `${keeper.git?.commonFolder} ${conversation}`);

/** Notes a commit that no agent is at work on: HEAD when a server starts, or one that has been promoted. */
export function rememberBase(keeper: Keeper, commit: string | undefined): void {
  if (commit) writeCache(fileOf(keeper), VERSION, commit);
}

/** The commit that a conversation started from, as well as can be told. Once found, it stays. */
export async function conversationBase(
  keeper: Keeper,
  conversation: string,
  transcript: string | undefined,
): Promise<string | undefined> {
  const { git } = keeper;
  const head = git?.refs.head;
  if (!git || !head) return undefined;
  const known = readCache<string>(fileOf(keeper, conversation), VERSION);
  if (known === head || (known && (await git.commit(known)))) return known;

  const startedAt = transcript && statOf(transcript)?.birthtimeMs;
  const clues = [
    () => (startedAt ? git.history.lastBefore(new Date(startedAt - MARGIN_MS)) : undefined),
    () => readCache<string>(fileOf(keeper), VERSION),
    async () =>
      /^(main|master)$/.test((await git.branch()) ?? '')
        ? undefined
        : ((await git.commit('refs/heads/main')) ?? git.commit('refs/heads/master')),
    () => git.history.firstWith(POLICY_FILE),
  ];
  let base = head;
  for (const clue of clues) {
    const commit = await clue();
    const shared = commit && (await git.mergeBase(head, commit));
    if (!shared || !(await git.tree(shared)).has(POLICY_FILE)) continue;
    base = shared;
    break;
  }
  writeCache(fileOf(keeper, conversation), VERSION, base);
  return base;
}
