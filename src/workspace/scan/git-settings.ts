import { sortedSet } from '../../core/order.js';
import type { Git } from '../../host/git/git.js';
import { digestOfBytes } from '../../integrity/digest.js';

/** A setting's key as it may be shown, and a digest of its key and value, either of which may hold a token. */
export type Setting = [key: string, digest: string];

export const SETTINGS_FILES = ['config', 'config.worktree'];

/** What `git push -u`, a tracking checkout or an editor records of a branch. It runs nothing and hides nothing. */
const UPSTREAM =
  /^branch\.[^\n]+\.((remote|pushremote|rebase)\n[\w.-]+|(merge|vscode-merge-base|gh-merge-base)\n[^\n]+)$/;

/** The settings in some files of a repository, in order and without upstreams. */
export async function settingsOf(git: Git, files: readonly string[]): Promise<Setting[]> {
  const entries = (await Promise.all(files.map((file) => git.settingsIn(file)))).flat();
  return entries
    .filter((entry) => !UPSTREAM.test(entry))
    .map((entry) => [(entry.split('\n')[0] ?? '').replace(/\.[^.]*[:@].*\./, '.….'), digestOfBytes(entry)]);
}

/** The keys that were added, removed or given another value. */
export function changedKeys(before: readonly Setting[], after: readonly Setting[]): string[] {
  const onlyIn = (some: readonly Setting[], other: readonly Setting[]) => {
    const digests = new Set(other.map(([, digest]) => digest));
    return some.filter(([, digest]) => !digests.has(digest)).map(([key]) => key);
  };
  return sortedSet([...onlyIn(before, after), ...onlyIn(after, before)]);
}
