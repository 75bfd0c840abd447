import { join, posix } from 'node:path';
import { isProse } from '../../change/code-files.js';
import type { Change } from '../../core/files/change.js';
import type { Matcher } from '../../core/globs.js';
import { isFolder, namesIn, statOf } from '../../host/files.js';
import { idOfEntry } from '../../host/git/content-id.js';
import { type EvidenceFile, PLAIN_ROWS } from '../../verdict/evaluation.js';
import type { ResultAge } from '../../verdict/rules/evidence.js';
import type { Workspace } from '../workspace.js';
import type { SourceState } from './source-state.js';
import { statesOf } from './source-state.js';

/** A checkout writes its files within about this long. */
const CHECKOUT_MS = 5_000;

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

interface Times {
  path: string;
  mtimeMs: number;
  ctimeMs: number;
}

/** The source files that were written last, and those that have been removed since the base or by a move of HEAD. */
async function lastChanges(
  { root, session }: Workspace,
  source: SourceState,
  changes: readonly Change[],
  isResult: Matcher,
  since: number,
): Promise<Times[]> {
  // A file of the base stays tracked for this purpose even if it is taken out of the index.
  const formerly = new Set([
    ...changes.filter(({ before }) => before !== undefined).map(({ path }) => path),
    ...((await session.git?.removedSince(since)) ?? []),
  ]);
  const times: Times[] = [];
  const isLater = ({ mtimeMs, ctimeMs }: Omit<Times, 'path'>) => mtimeMs > since || ctimeMs > since;
  const note = (path: string, { mtimeMs, ctimeMs }: Omit<Times, 'path'>) => {
    if (!isResult(path)) times.push({ path, mtimeMs, ctimeMs });
  };
  const noteAll = ({ files, listing, submodules }: SourceState, prefix: string) => {
    files.paths.forEach((path, at) => {
      const state = files.valueAt(at);
      if (state && isLater(state) && !isFolder(state) && listing.index.has(path)) note(prefix + path, state);
    });
    for (const [folder, inner] of submodules) noteAll(inner, `${prefix}${folder}/`);
  };
  noteAll(source, '');
  for (const path of formerly)
    if (!source.isGenerated(path))
      note(path, statOf(join(root, path)) ?? { mtimeMs: deletedAt(root, path), ctimeMs: 0 });
  return times;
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
    .map(({ path }) => ({ path, stats: statOf(join(root, path)) ?? { mtimeMs: 0, ctimeMs: 0 } }));
  if (results.length === 0 || !session.git) return [];
  const read = new Set(files.map(({ path }) => path));
  const oldest = results.reduce((least, { stats }) => Math.min(least, stats.mtimeMs, stats.ctimeMs), Infinity);
  const times = await lastChanges(workspace, source, changes, (path) => read.has(path), oldest);
  const changed = new Set(changes.map(({ path }) => path));
  const headTree = await session.git.tree(head);
  const states = await statesOf(
    workspace,
    results.map(({ path }) => path).filter((path) => headTree.has(path)),
    source,
  );
  const edited = [...changed].some((path) => !read.has(path));
  // A committed result that is as the base has it speaks of the base, unless it was written again well after each edit.
  const editedAround = (written: number) =>
    changes.find(
      ({ path }) =>
        !read.has(path) &&
        !isProse(path) &&
        (session.job || (statOf(join(root, path))?.ctimeMs ?? deletedAt(root, path)) > written - CHECKOUT_MS),
    )?.path;
  const describesCode = new Set(files.filter(({ format }) => format !== PLAIN_ROWS).map(({ path }) => path));
  return results.flatMap(({ path, stats }) => {
    const entry = headTree.get(path);
    const committed = entry !== undefined && idOfEntry(entry) === states.get(path)?.id;
    // A move, or a copy that keeps its times, leaves the modification time as it was. The change time shows those.
    if (committed && !changed.has(path) && describesCode.has(path))
      return { path, committed: false, changedSinceBase: false, editedAfter: editedAround(stats.mtimeMs) };
    const editedAfter = times.find((edit) => edit.mtimeMs > stats.mtimeMs || edit.ctimeMs > stats.ctimeMs)?.path;
    return committed && !edited ? [] : { path, committed, changedSinceBase: changed.has(path), editedAfter };
  });
}
