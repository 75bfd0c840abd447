import { join, relative } from 'node:path';
import { asRefusal, GatewrightError } from '../core/errors.js';
import type { Change } from '../core/files/change.js';
import type { Call } from './call.js';
import { sourceChanges, sourceStateOf } from './scan/source-state.js';
import type { Workspace } from './workspace.js';
import { openWorkspace } from './workspace.js';

const NAMED = 3;

/** The other worktrees that have changes, as `workspace` takes them, if the caller named none and this one has no change. */
export async function changedElsewhere(
  { session, root, cwd = '' }: Workspace,
  changes: readonly Change[] | undefined,
  call: Call,
): Promise<string[]> {
  if (call.worktreeNamed || changes === undefined || changes.length > 0) return [];
  const changed: string[] = [];
  for (const other of (await session.worktreeRoots()).filter((one) => one !== root)) {
    const sibling = await session.on(other).catch(asRefusal);
    if (sibling instanceof GatewrightError) continue;
    const workspace = await openWorkspace(sibling);
    if ((await sourceChanges(workspace, await sourceStateOf(workspace)))?.length)
      changed.push(relative(join(root, cwd), other));
    if (changed.length === NAMED) break;
  }
  return changed;
}
