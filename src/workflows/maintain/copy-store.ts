import { refuse } from '../../core/errors.js';
import { realPath } from '../../host/files.js';
import { within } from '../../host/paths.js';
import { openStore } from '../../store/open-store.js';
import type { Call } from '../../workspace/call.js';
import { openGoverned } from '../../workspace/workspace.js';
import { findDamage } from './check-store.js';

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
  const place = checked(destination, session.root);
  const [damage, ...more] = await findDamage(workspace.store);
  if (damage) {
    const others = more.length > 0 ? `, and so are ${more.length} more` : '';
    refuse(
      'store-corrupt',
      `Nothing was copied: ${damage.entry} is ${damage.problem}${others}. Run \`gatewright store check --repair\` first.`,
    );
  }
  const target = await openStore(place, workspace.id);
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
