import { join } from 'node:path';
import { refuse } from '../../core/errors.js';
import { sortedSet } from '../../core/order.js';
import { realPath, stampOf, statOf } from '../../host/files.js';
import { OWN_PREFIX } from '../../host/paths.js';
import type { Watched } from '../../verdict/rules/guarded-paths.js';
import { guardedChanges } from '../scan/guarded-changes.js';
import { guardedPaths } from '../scan/protected-paths.js';
import type { SourceState } from '../scan/source-state.js';
import { sourceStateOf } from '../scan/source-state.js';
import type { Workspace } from '../workspace.js';
import type { CommandWork } from './installs.js';
import { watchInstalls } from './installs.js';

/** An edit that was undone meanwhile shows only in the file's times. */
async function watchProtected(workspace: Workspace, source: SourceState): Promise<() => string[]> {
  const stamp = (path: string) => {
    const stats = statOf(realPath(join(workspace.root, path)));
    return stats?.isDirectory() === false ? stampOf(stats) : undefined;
  };
  const paths = await guardedPaths(workspace, source, workspace.policy.protect ?? []);
  const before = paths.filter((path) => !path.startsWith(OWN_PREFIX)).map((path) => ({ path, was: stamp(path) }));
  return () => before.filter(({ path, was }) => stamp(path) !== was).map(({ path }) => path);
}

/** Does work that runs the workspace's code, and reports what changed meanwhile. `source` is the state before it. */
export async function guardedRun<T>(
  workspace: Workspace,
  source: SourceState,
  signal: AbortSignal,
  work: CommandWork<T>,
  scope: { wholeTree?: boolean } = {},
): Promise<{ result: T; watched: Watched; installedElsewhere: string[] }> {
  const touched = await watchProtected(workspace, source);
  const before = await guardedChanges(workspace, source, scope);
  const { result, elsewhere } = await watchInstalls(workspace, source, work);
  if (signal.aborted) refuse('cancelled', 'The call was cancelled.');
  const now = await sourceStateOf(workspace);
  const edited = now.digest === source.digest ? [] : editsBetween(source, now);
  return {
    result,
    installedElsewhere: elsewhere,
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
