import { openStore } from '../host/session.js';
import type { Call } from '../host/settings.js';
import { openGoverned } from '../host/workspace.js';

/** Copies this workspace's entries into another store. Doing it again changes nothing. */
export async function copyStore(destination: string, { session }: Call) {
  const workspace = await openGoverned(session);
  const target = await openStore(destination, workspace.id);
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
