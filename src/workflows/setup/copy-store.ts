import { refuse } from '../../core/errors.js';
import { realPath } from '../../host/files.js';
import { within } from '../../host/paths.js';
import type { Call } from '../../workspace/call.js';
import { openStore } from '../../workspace/session.js';
import { openGoverned } from '../../workspace/workspace.js';

/** Holds a destination to the rules of `--state`, or no server could use the copy. */
function checked(destination: string, root: string): string {
  if (/^postgres(ql)?:\/\//.test(destination)) return destination;
  if (/^\w+:\/\//.test(destination)) refuse('state-invalid', '--to must be a folder or a postgres:// URL.');
  const folder = realPath(destination);
  return within(root, folder) === undefined
    ? folder
    : refuse(
        'state-inside-root',
        '--to is inside the workspace, where an agent could change it. Give one outside --root.',
      );
}

/** Copies this workspace's entries into another store. Doing it again changes nothing. */
export async function copyStore(destination: string, { session }: Call) {
  const workspace = await openGoverned(session);
  const target = await openStore(checked(destination, session.root), workspace.id);
  try {
    const totals = await workspace.store.copyTo(target);
    const warnings =
      totals.kept > 0
        ? [`${totals.kept} entries were already there with another signature or time, and those stand.`]
        : [];
    return { ok: true, workspaceId: workspace.id, ...totals, warnings };
  } finally {
    await target.backend.close();
  }
}
