import { join } from 'node:path';
import { refuse } from '../../core/errors.js';
import { dig, walkJson } from '../../core/json.js';
import { DIGEST_PATTERN } from '../../core/schema.js';
import { removeFolder } from '../../host/files.js';
import { discard } from '../../host/scratch-folder.js';
import { hexOf } from '../../integrity/digest.js';
import type { RecordKind } from '../../integrity/signed-record.js';
import { qualificationSchema } from '../../qualification/record.js';
import { cacheEntriesBefore } from '../../store/cache-file.js';
import type { Call } from '../../workspace/call.js';
import { historyBefore } from '../../workspace/history.js';
import { artifactFolder, failuresOn, markSchema } from '../../workspace/ledgers.js';
import { recordsOf } from '../../workspace/records.js';
import { sourceStateOf } from '../../workspace/scan/source-state.js';
import { ITEM_LISTS } from '../../workspace/stored/attempted-items.js';
import { LIST_OF_REPORT, TEST_LISTS } from '../../workspace/stored/test-names.js';
import { openGoverned } from '../../workspace/workspace.js';

const DAY_MS = 86_400_000;
/** Where each kind that can be pruned has its time. Snapshots and replays have theirs in a ledger. */
const TIMES = {
  evaluation: ['evaluatedAt'],
  audit: ['auditedAt'],
  qualification: ['manifest', 'generatedAt'],
} as const;
const LASTING: readonly RecordKind[] = ['release', 'execution-package', 'approval'];

/** Every digest that a record mentions, as a key of the store. */
function mention(value: unknown, needed: Set<string>): void {
  walkJson(value, (part) => {
    if (typeof part === 'string' && DIGEST_PATTERN.test(part)) needed.add(hexOf(part));
  });
}

/** Removes old records that nothing needs. Releases, packages, approvals and every count stay, with all that they name. */
export async function pruneStore({ days, dryRun }: { days: number; dryRun: boolean }, { session }: Call) {
  if (!(days >= 0)) refuse('arguments-invalid', '--older-than takes a number of days.');
  const workspace = await openGoverned(session);
  const { backend } = workspace.store;
  const cutoff = session.now().getTime() - days * DAY_MS;
  const removed: Record<string, number> = {};
  const remove = async (space: string, key: string) => {
    removed[space] = (removed[space] ?? 0) + 1;
    if (!dryRun) await backend.remove(space, key);
  };

  // Listed first, so that what an evaluation stores while this runs is not among them.
  const bindings = await backend.keys('binding');
  const testLists = await backend.keys(TEST_LISTS);
  const needed = new Set(await backend.keys('freeze'));
  for (const kind of LASTING) for await (const { body } of recordsOf(workspace, kind)) mention(body, needed);
  // A release of this source must still be able to tell what a person has settled of its failures.
  mention(await failuresOn(workspace, (await sourceStateOf(workspace)).digest), needed);

  const orphaned = new Set<string>();
  const beside = await Promise.all(
    ['details', 'item-names', LIST_OF_REPORT].map(async (space) => ({
      space,
      keys: new Set(await backend.keys(space)),
    })),
  );
  for (const kind of ['evaluation', 'audit', 'qualification'] as const) {
    for await (const { digest, body } of recordsOf(workspace, kind)) {
      const key = hexOf(digest);
      const stays = needed.has(key) || Date.parse(String(dig(body, ...TIMES[kind]))) > cutoff;
      mention([dig(body, 'report', 'binding'), body.start], stays ? needed : orphaned);
      if (stays) continue;
      await remove(kind, key);
      for (const { space, keys } of beside) if (keys.has(key)) await remove(space, key);
      const artifacts = qualificationSchema.shape.artifacts.safeParse(body.artifacts).data;
      if (artifacts && !dryRun) removeFolder(artifactFolder(session, artifacts));
    }
  }
  for (const key of bindings) if (orphaned.has(key) && !needed.has(key)) await remove('binding', key);

  for (const key of await backend.keys(LIST_OF_REPORT))
    needed.add((await workspace.store.get(LIST_OF_REPORT, key, markSchema))?.value ?? '');
  for (const key of testLists) if (!needed.has(key)) await remove(TEST_LISTS, key);
  for (const key of await backend.keys('stored-at')) {
    const time = Date.parse((await workspace.store.get('stored-at', key, markSchema))?.value ?? '');
    if (time > cutoff) needed.add(key.split('-')[0] ?? '');
    else if (!dryRun) await backend.remove('stored-at', key);
  }
  for (const space of ['snapshot', 'replay', ITEM_LISTS])
    for (const key of await backend.keys(space)) if (!needed.has(key)) await remove(space, key);
  for (const key of dryRun ? [] : await historyBefore(workspace, cutoff)) await backend.remove('history', key);
  const cached = cacheEntriesBefore(join(session.localState, 'cache'), cutoff);
  if (cached.length > 0) removed.cache = cached.length;
  for (const entry of dryRun ? [] : cached) await discard(entry);
  return { ok: true, workspaceId: workspace.id, [dryRun ? 'wouldRemove' : 'removed']: removed };
}
