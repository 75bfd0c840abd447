import { hexOf } from '../../integrity/digest.js';
import { formatOf } from '../../integrity/signed-record.js';
import { NO_AUTHORITY } from '../../sensitivity/report.js';
import { logStoredAt } from '../../workspace/ledgers.js';
import { storeRecord } from '../../workspace/records.js';
import type { Workspace } from '../../workspace/workspace.js';

export async function storeReplay(workspace: Workspace, report: object) {
  const { digest } = await storeRecord(workspace, 'replay', {
    format: formatOf('replay'),
    workspaceId: workspace.id,
    ...NO_AUTHORITY,
    report,
  });
  await logStoredAt(workspace, hexOf(digest));
  return { ...NO_AUTHORITY, replay: digest, uri: `gatewright://reports/${digest}` };
}
