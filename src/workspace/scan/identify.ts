import { setImmediate as breathe } from 'node:timers/promises';
import type { Change } from '../../core/files/change.js';
import { PathMap } from '../../core/files/path-map.js';
import type { Matcher } from '../../core/globs.js';
import { sortBy } from '../../core/order.js';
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
  files: PathMap<FileState>;
  /** Files that git calls clean, though their bytes differ from the index's, with the filter that might explain it. */
  filtered: Map<string, string>;
  /** What had to be read, in files, with a large file counting as several. */
  effort: number;
}

const BYTES_AS_ONE_FILE = 16 * 1024;

/** What lies behind a linked folder is not in the repository, and may be outside the workspace. */
function realFolderTest(root: string): (path: string) => boolean {
  const known = new Map([['', true]]);
  const folderOf = (path: string) => path.slice(0, Math.max(0, path.lastIndexOf('/')));
  const isReal = (folder: string): boolean => {
    const real = known.get(folder) ?? (isReal(folderOf(folder)) && statOf(`${root}/${folder}`)?.isDirectory() === true);
    known.set(folder, real);
    return real;
  };
  let last = { folder: '', real: true };
  return (path) => {
    const folder = folderOf(path);
    if (folder !== last.folder) last = { folder, real: isReal(folder) };
    return last.real;
  };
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

interface Differing {
  at: number;
  path: string;
  stats: FileState;
}

/** Gives the files that differ from the index the ids that `git add` would, and returns those that need a filter. */
async function applyConversions(
  git: Git,
  differing: Differing[],
  { index }: Listing,
  states: FileState[],
): Promise<Identified['filtered']> {
  const { ids, filtered } = await convert(git, differing);
  const stamps = filtered.size > 0 ? await git.indexStamps() : undefined;
  const unexplained = new Map<string, string>();
  for (const { at, path, stats } of differing) {
    const entry = index.get(path);
    // Without `core.symlinks`, a link is checked out as a file that holds its target.
    const standsForLink = !git.config.symlinks && entry?.mode === LINK_MODE && isFile(stats);
    const id = standsForLink ? `link:${stats.id}` : (ids.get(path) ?? stats.id);
    if (id !== stats.id) states[at] = { ...stats, id };
    const filter = filtered.get(path);
    if (filter && id !== entry?.id && stamps?.get(path) === `${stats.size} ${Math.floor(stats.mtimeMs / 1000)}`)
      unexplained.set(path, filter);
  }
  return unexplained;
}

/** Each file with the id that a commit would give it. `paths` are distinct and sorted. */
export async function identify(
  { root, git, look, folderId }: Site,
  paths: readonly string[],
  listing: Listing,
): Promise<Identified> {
  const present: string[] = [];
  const states: FileState[] = [];
  const differing: Differing[] = [];
  const isInRealFolder = realFolderTest(root);
  let effort = 0;
  let seen = 0;
  for (const path of paths) {
    if (++seen % 8192 === 0) await breathe();
    let state = isInRealFolder(path) ? look(path) : undefined;
    const entry = listing.index.get(path);
    if (!state) state = entry && git?.config.sparse && listing.skipped.has(path) ? leftOut(entry) : undefined;
    else if (isFolder(state)) {
      const id = await folderId(path, entry);
      state = id === undefined ? undefined : { ...state, id };
    } else {
      if (state.id === '') {
        state.id = await contentId(git?.objectFormat ?? 'sha1', `${root}/${path}`, state).catch((error: unknown) => {
          if (isDenied(error)) refuseUnreadable(path);
          throw error;
        });
        effort += 1 + state.size / BYTES_AS_ONE_FILE;
      }
      if (state.id !== entry?.id || entry.mode === LINK_MODE) differing.push({ at: states.length, path, stats: state });
    }
    if (!state) continue;
    present.push(path);
    states.push(state);
  }
  const filtered = git ? await applyConversions(git, differing, listing, states) : new Map();
  return { files: new PathMap(present, (at) => states[at]), filtered, effort };
}

/** How `files` differ from a commit's tree, among the paths that `counts` admits. */
export function changesBetween(tree: Tree, files: PathMap<FileState>, counts: Matcher): Change[] {
  const changes: Change[] = [];
  let shared = 0;
  files.paths.forEach((path, at) => {
    const entry = tree.get(path);
    const before = entry && idOfEntry(entry);
    const after = files.valueAt(at)?.id;
    if (entry) shared++;
    if (before !== after && counts(path)) changes.push({ path, before, after });
  });
  for (const path of shared < tree.size ? tree.paths : []) {
    const entry = counts(path) && !files.has(path) && tree.get(path);
    if (entry) changes.push({ path, before: idOfEntry(entry), after: undefined });
  }
  return sortBy(changes, ({ path }) => path);
}
