import { setImmediate as breathe } from 'node:timers/promises';
import type { Change } from '../../core/change.js';
import { isDenied, isFile, isFolder, refuseUnreadable, statOf } from '../../host/files.js';
import { contentId, idOfEntry } from '../../host/git/content-id.js';
import { convert } from '../../host/git/conversions.js';
import type { Listing, Tree, TreeEntry } from '../../host/git/git.js';
import { type Git, LINK_MODE } from '../../host/git/git.js';
import type { FileState, Glance } from '../../store/stat-cache.js';

/** The place that is scanned, at one moment. */
export interface Site {
  root: string;
  git: Git | undefined;
  look: Glance;
  /** The id of a folder that stands in a list of files, as a submodule does. */
  folderId(path: string, recorded: TreeEntry | undefined): Promise<string | undefined>;
}

export interface Identified {
  files: Map<string, FileState>;
  /** Files that git calls clean, though their bytes differ from the index's, with the filter that might explain it. */
  filtered: Map<string, string>;
  /** What had to be read, in files, with a large file counting as several. */
  effort: number;
}

const BYTES_AS_ONE_FILE = 16 * 1024;

/** What lies behind a linked folder is not in the repository, and may be outside the workspace. */
function realFolderTest(root: string): (path: string) => boolean {
  const known = new Map([['', true]]);
  const isInRealFolder = (path: string): boolean => {
    const folder = path.slice(0, Math.max(0, path.lastIndexOf('/')));
    let real = known.get(folder);
    if (real === undefined) {
      real = isInRealFolder(folder) && statOf(`${root}/${folder}`)?.isDirectory() === true;
      known.set(folder, real);
    }
    return real;
  };
  return isInRealFolder;
}

const leftOut = (entry: TreeEntry): FileState => ({
  id: idOfEntry(entry),
  mode: 0,
  size: 0,
  ino: 0,
  mtimeMs: 0,
  ctimeMs: 0,
  settled: false,
  glance: 0,
});

/** Gives the files that differ from the index the ids that `git add` would. */
async function applyConversions(
  git: Git,
  differing: { path: string; stats: FileState }[],
  { index }: Listing,
  into: Identified,
): Promise<void> {
  const { ids, filtered } = await convert(git, differing);
  const stamps = filtered.size > 0 ? await git.indexStamps() : undefined;
  for (const { path, stats } of differing) {
    const entry = index.get(path);
    // Without `core.symlinks`, a link is checked out as a file that holds its target.
    const standsForLink = !git.config.symlinks && entry?.mode === LINK_MODE && isFile(stats);
    const id = standsForLink ? `link:${stats.id}` : (ids.get(path) ?? stats.id);
    if (id !== stats.id) into.files.set(path, { ...stats, id });
    const filter = filtered.get(path);
    if (filter && id !== entry?.id && stamps?.get(path) === `${stats.size} ${Math.floor(stats.mtimeMs / 1000)}`)
      into.filtered.set(path, filter);
  }
}

/** Each file with the id that a commit would give it. */
export async function identify(
  { root, git, look, folderId }: Site,
  paths: Iterable<string>,
  listing: Listing,
): Promise<Identified> {
  const found: Identified = { files: new Map(), filtered: new Map(), effort: 0 };
  const { files } = found;
  const differing: { path: string; stats: FileState }[] = [];
  const isInRealFolder = realFolderTest(root);
  let seen = 0;
  for (const path of paths) {
    if (++seen % 4096 === 0) await breathe();
    const state = isInRealFolder(path) ? look(path) : undefined;
    const entry = listing.index.get(path);
    if (!state) {
      if (entry && git?.config.sparse && listing.skipped.has(path)) files.set(path, leftOut(entry));
    } else if (isFolder(state)) {
      const id = await folderId(path, entry);
      if (id) files.set(path, { ...state, id });
    } else {
      if (state.id === '') {
        state.id = await contentId(git?.objectFormat ?? 'sha1', `${root}/${path}`, state).catch((error: unknown) => {
          if (isDenied(error)) refuseUnreadable(path);
          throw error;
        });
        found.effort += 1 + state.size / BYTES_AS_ONE_FILE;
      }
      files.set(path, state);
      if (state.id !== entry?.id || entry.mode === LINK_MODE) differing.push({ path, stats: state });
    }
  }
  if (git) await applyConversions(git, differing, listing, found);
  return found;
}

/** How `files` differ from a commit's tree, among the paths that `counts` admits. */
export function changesBetween(
  tree: Tree,
  files: ReadonlyMap<string, { id: string }>,
  counts: (path: string) => boolean,
): Change[] {
  const changes: Change[] = [];
  for (const [path, { id }] of files) {
    const entry = tree.get(path);
    if ((!entry || idOfEntry(entry) !== id) && counts(path))
      changes.push({ path, before: entry && idOfEntry(entry), after: id });
  }
  for (const [path, entry] of tree)
    if (!files.has(path) && counts(path)) changes.push({ path, before: idOfEntry(entry), after: undefined });
  return changes.sort((a, b) => (a.path < b.path ? -1 : 1));
}
