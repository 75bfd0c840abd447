import { createHash } from 'node:crypto';
import { refuse } from '../../core/errors.js';
import { quoteSome } from '../../core/text.js';
import { hexOf } from '../../integrity/digest.js';
import { formatOf } from '../../integrity/signed-record.js';
import { POLICY_FILE } from '../../policy/policy.js';
import { refuseDamaged } from '../../store/backend.js';
import type { Call } from '../../workspace/call.js';
import { logStoredAt } from '../../workspace/ledgers.js';
import { digestIn, refuseUnknownDigest } from '../../workspace/records.js';
import type { FileEntry, Repository, Snapshot } from '../../workspace/scan/snapshot.js';
import { Scanner } from '../../workspace/scan/snapshot.js';
import { sourceStateOf } from '../../workspace/scan/source-state.js';
import { perSession } from '../../workspace/session.js';
import type { Workspace } from '../../workspace/workspace.js';
import { openGoverned } from '../../workspace/workspace.js';
import { requireCommitId } from './run-audit.js';

interface StoredSnapshot {
  format: string;
  /** HEAD, if the source equalled it. */
  commit: string | null;
  repositories: Repository[];
  files: [string, FileEntry][];
}

export type Start = { snapshot: Snapshot; commit: string | null };

export const sha256 = (text: string) => createHash('sha256').update(text).digest('hex');

/** The latest snapshot, which the next one and the next audit usually want. */
const latest = perSession((): { key?: string; start?: Start } => ({}));

/** Both scans of one moment. git lists the source while the snapshot is taken. */
export async function look(workspace: Workspace, scanner: Scanner, previous: Snapshot | undefined) {
  const glance = scanner.cache.glance();
  // The snapshot looks at every file anyway, so the saved ids are not loaded.
  const [listing, snapshot] = await Promise.all([workspace.session.git?.files(true), scanner.scan(previous, glance)]);
  const source = await sourceStateOf(workspace, { look: glance, listing: Promise.resolve(listing) });
  return { snapshot, source };
}

/** What to tell the agent that will do the work. */
function instructionFor({ policy: { protect = [] } }: Workspace): string {
  const guarded = protect.length > 0 ? `, ${POLICY_FILE} or ${quoteSome(protect, 12)}` : ` or ${POLICY_FILE}`;
  return `Do not change git's hooks or settings${guarded}. When you are done, reply with JSON: {"files_changed": [{"path": "src/a.ts", "change": "modified"}]}. List every file that you created, modified or deleted, by its path from the root; a rename is one deleted and one created. You may add "summary" and "tests_run".`;
}

export async function beginChange({ session }: Call) {
  const workspace = await openGoverned(session);
  const {
    snapshot,
    source: { dirty },
  } = await look(
    workspace,
    new Scanner(workspace.root, session.git, session.statCache),
    latest(session).start?.snapshot,
  );
  const stored: StoredSnapshot = {
    format: formatOf('snapshot'),
    commit: dirty ? null : (workspace.head ?? null),
    repositories: snapshot.repositories,
    files: [...snapshot.files],
  };
  const text = JSON.stringify(stored);
  const key = sha256(text);
  await workspace.store.backend.put('snapshot', key, text);
  await logStoredAt(workspace, key);
  Object.assign(latest(session), { key, start: { snapshot, commit: stored.commit } });
  const warnings = dirty
    ? [
        'The tree already has uncommitted edits. An audit from here does not cover them, so it cannot count for a release.',
      ]
    : [];
  return {
    base: `sha256:${key}`,
    files: snapshot.files.size,
    head: workspace.head,
    dirty,
    instruction: instructionFor(workspace),
    warnings,
  };
}

export async function startOf(workspace: Workspace, scanner: Scanner, base: string): Promise<Start> {
  const { store, session } = workspace;
  // Digits alone name a commit.
  const digest = base.includes(':') && (await digestIn(workspace, base));
  if (!digest) {
    await requireCommitId(session.git, base);
    return { snapshot: await scanner.commitSnapshot(base), commit: base };
  }
  const { key, start } = latest(session);
  if (start && key === hexOf(digest)) return start;
  const text = (await store.backend.get('snapshot', hexOf(digest))) ?? refuseUnknownDigest(digest);
  if (sha256(text) !== hexOf(digest)) refuseDamaged(store.backend, 'snapshot', hexOf(digest));
  // The digest shows that these are bytes which beginChange wrote.
  const { format, commit, repositories, files }: StoredSnapshot = JSON.parse(text);
  if (format !== formatOf('snapshot')) refuse('format-unsupported', 'The snapshot comes from a newer release.');
  return { snapshot: { repositories, files: new Map(files) }, commit };
}

/** An audit speaks of ignored files too. */
export async function everyFile({ root, session }: Workspace): Promise<string> {
  const { files } = await new Scanner(root, session.git, session.statCache).scan();
  return sha256(JSON.stringify([...files].map(([path, [id, mode]]) => [path, id, mode])));
}
