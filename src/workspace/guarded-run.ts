import { join } from 'node:path';
import { refuse } from '../core/errors.js';
import { sortedSet } from '../core/order.js';
import { realPath, stampOf, statOf } from '../host/files.js';
import { findPaths, OWN_FOLDER } from '../host/paths.js';
import type { Watched } from '../verdict/rules/guarded-paths.js';
import { guardedChanges } from './scan/guarded-changes.js';
import type { SourceState } from './scan/source-state.js';
import { sourceStateOf } from './scan/source-state.js';
import type { Workspace } from './workspace.js';

/** An edit that was undone meanwhile shows only in the file's times. */
function watchProtected({ root, policy }: Workspace): () => string[] {
  const stamp = (path: string) => {
    const stats = statOf(realPath(join(root, path)));
    return stats && stampOf(stats);
  };
  const before = findPaths(root, policy.protect ?? [])
    .filter((path) => !path.startsWith(`${OWN_FOLDER}/`))
    .map((path) => ({ path, was: stamp(path) }));
  return () => before.filter(({ path, was }) => stamp(path) !== was).map(({ path }) => path);
}

/** Does work that runs the workspace's code, and reports what changed meanwhile. `source` is the state before it. */
export async function guardedRun<T>(
  workspace: Workspace,
  source: SourceState,
  signal: AbortSignal,
  work: () => Promise<T>,
): Promise<{ result: T; watched: Watched }> {
  const touched = watchProtected(workspace);
  const before = await guardedChanges(workspace, source);
  const result = await work();
  if (signal.aborted) refuse('cancelled', 'The call was cancelled.');
  const now = await sourceStateOf(workspace);
  const edited = now.digest === source.digest ? [] : editsBetween(source, now);
  return {
    result,
    watched: { before, after: { guarded: await guardedChanges(workspace, now), edited, touched: touched() } },
  };
}

function editsBetween(before: SourceState, after: SourceState): string[] {
  return sortedSet(
    [...before.files.keys(), ...after.files.keys()].filter(
      (path) => before.files.get(path)?.id !== after.files.get(path)?.id,
    ),
  );
}
