import { join, posix } from 'node:path';
import type { Change } from '../../core/change.js';
import { idOfEntry } from '../../host/content-id.js';
import { namesIn, statOf } from '../../host/files.js';
import type { EvidenceFile } from '../../verdict/evaluation.js';
import type { ResultAge } from '../../verdict/rules/evidence.js';
import type { Workspace } from '../workspace.js';
import type { SourceState } from './source-state.js';
import { statesOf } from './source-state.js';

/** A deleted file leaves only its folder's time, and that tells of the deletion only if no entry was made at that moment. */
function deletedAt(root: string, path: string): number {
  const folder = posix.dirname(path);
  const stats = statOf(join(root, folder));
  if (!stats) return deletedAt(root, folder);
  const entries = namesIn(join(root, folder));
  return entries.some((name) => name !== '.git' && (statOf(join(root, folder, name))?.ctimeMs ?? 0) >= stats.mtimeMs)
    ? 0
    : stats.mtimeMs;
}

/** For each result file that the server found rather than made, whether the source has changed since it was written. */
export async function resultAges(
  workspace: Workspace,
  source: SourceState,
  changes: readonly Change[],
  files: readonly EvidenceFile[],
): Promise<ResultAge[]> {
  const { root, session, head } = workspace;
  const results = files
    .filter(({ role, origin }) => role === 'candidate' && origin === 'workspace')
    .map(({ path }) => path);
  // A file of the base stays tracked for this purpose even if it is taken out of the index.
  const edits = changes
    .filter(
      ({ path, before }) =>
        (before !== undefined || source.tracked.has(path)) && !files.some((file) => file.path === path),
    )
    .map(({ path }) => path);
  if (results.length === 0 || edits.length === 0) return [];
  const times = edits.map((path) => {
    const stats = source.files.get(path) ?? statOf(join(root, path));
    return { path, mtimeMs: stats?.mtimeMs ?? deletedAt(root, path), ctimeMs: stats?.ctimeMs ?? 0 };
  });
  const headTree = await session.git?.tree(head);
  const states = await statesOf(
    workspace,
    results.filter((path) => headTree?.has(path)),
    source,
  );
  return results.map((path) => {
    const { mtimeMs = 0, ctimeMs = 0 } = statOf(join(root, path)) ?? {};
    const entry = headTree?.get(path);
    return {
      path,
      committed: entry !== undefined && idOfEntry(entry) === states.get(path)?.id,
      changedSinceBase: changes.some((change) => change.path === path),
      // A move, or a copy that keeps its times, leaves the modification time as it was. The change time shows those.
      editedAfter: times.find((edit) => edit.mtimeMs > mtimeMs || edit.ctimeMs > ctimeMs)?.path,
    };
  });
}
