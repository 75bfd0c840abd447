import { createHash } from 'node:crypto';
import { setImmediate as breathe } from 'node:timers/promises';
import type { Change } from '../../core/change.js';
import { matcher } from '../../core/globs.js';
import { contentId, convertedIds, idOfEntry } from '../../host/content-id.js';
import { isFolder, statOf, walk } from '../../host/files.js';
import { Git, SUBMODULE_MODE, type Tree, type TreeEntry } from '../../host/git.js';
import { OWN_FOLDER } from '../../host/paths.js';
import { generatedPatterns } from '../../policy/policy.js';
import type { FileState, Glance } from '../../store/stat-cache.js';
import { StatCache } from '../../store/stat-cache.js';
import type { Workspace } from '../workspace.js';

export interface SourceState {
  /** The same in every clone that has the same content. */
  digest: string;
  dirty: boolean;
  files: ReadonlyMap<string, FileState>;
  tracked: Tree;
  isGenerated(path: string): boolean;
}

/** The place that is scanned, at one moment. */
interface Site {
  root: string;
  git: Git | undefined;
  look: Glance;
}

const siteOf = ({ root, session }: Workspace, look = session.statCache.glance()): Site => ({
  root,
  git: session.git,
  look,
});

/** A submodule stands for its commit, or for its content once that differs. */
async function submoduleId(root: string, recorded: string | undefined): Promise<string | undefined> {
  const git = statOf(`${root}/.git`) ? await Git.open(root) : undefined;
  if (!git) return recorded;
  const head = await git.commit('HEAD');
  const inner = await scan({ root, git, look: new StatCache(root).glance() }, head, () => false);
  return inner.dirty ? `content:${inner.digest}` : `commit:${head}`;
}

/** Each file with the id that a commit would give it. */
async function identify(
  { root, git, look }: Site,
  paths: Iterable<string>,
  index: Tree,
): Promise<Map<string, FileState>> {
  const files = new Map<string, FileState>();
  const differing: { path: string; stats: FileState }[] = [];
  const realFolders = new Map([['', true]]);
  const isInRealFolder = (path: string): boolean => {
    const folder = path.slice(0, Math.max(0, path.lastIndexOf('/')));
    let real = realFolders.get(folder);
    if (real === undefined) {
      real = isInRealFolder(folder) && statOf(`${root}/${folder}`)?.isDirectory() === true;
      realFolders.set(folder, real);
    }
    return real;
  };
  let seen = 0;
  for (const path of paths) {
    if (++seen % 2048 === 0) await breathe();
    // What lies behind a linked folder is not in the repository, and may be outside the workspace.
    const state = isInRealFolder(path) ? look(path) : undefined;
    if (!state) continue;
    const entry = index.get(path);
    if (isFolder(state)) {
      const id = await submoduleId(`${root}/${path}`, entry?.mode === SUBMODULE_MODE ? idOfEntry(entry) : undefined);
      if (id) files.set(path, { ...state, id });
      continue;
    }
    state.id ||= await contentId(git?.objectFormat ?? 'sha1', `${root}/${path}`, state);
    files.set(path, state);
    if (state.id !== entry?.id) differing.push({ path, stats: state });
  }
  const converted = git && (await convertedIds(git, differing));
  for (const { path, stats } of differing) files.set(path, { ...stats, id: converted?.get(path) ?? stats.id });
  return files;
}

/** How `files` differ from a commit's tree, among the paths that `counts` admits. */
export function changesBetween(tree: Tree, files: SourceState['files'], counts: (path: string) => boolean): Change[] {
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

async function scan(
  site: Site,
  head: string | undefined,
  isGenerated: (path: string) => boolean,
): Promise<SourceState> {
  const { git, root } = site;
  const [{ index, untracked }, headTree] = await Promise.all([
    git?.files(true) ?? { index: new Map<string, TreeEntry>(), untracked: [] as string[] },
    git?.tree(head) ?? new Map<string, TreeEntry>(),
  ]);
  if (!git)
    walk(
      root,
      '',
      (path) => untracked.push(path),
      (path, name) => !['.git', 'node_modules', '.venv', '__pycache__'].includes(name) && !isGenerated(path),
    );
  const paths = [...index.keys(), ...untracked].filter((path) => !isGenerated(path)).sort();
  const files = await identify(site, paths, index);
  const listing = paths.map((path) => (files.has(path) ? `${files.get(path)?.id} ${path}\0` : ''));
  const digest = `sha256:${createHash('sha256').update(listing.join('')).digest('hex')}`;
  const dirty = changesBetween(headTree, files, (path) => !isGenerated(path)).length > 0;
  return { digest, dirty, files, tracked: index, isGenerated };
}

function generatedIn({ policy }: Workspace): (path: string) => boolean {
  const patterns = generatedPatterns(policy);
  const generated = patterns.length > 0 ? matcher(patterns) : () => false;
  return (path) => path.startsWith(`${OWN_FOLDER}/`) || generated(path);
}

/** Tracked and unignored files, less our own folder, the outputs of commands and `audit.allow`. */
export function sourceStateOf(workspace: Workspace, look?: Glance): Promise<SourceState> {
  return scan(siteOf(workspace, look), workspace.head, generatedIn(workspace));
}

/** The ids of any files, ignored ones too. */
export function statesOf(
  workspace: Workspace,
  paths: Iterable<string>,
  source: SourceState,
): Promise<Map<string, FileState>> {
  return identify(siteOf(workspace), paths, source.tracked);
}

/** The tree that changes are measured from. Without a merge base, the trusted commit's own is the cautious choice. */
export async function baseTreeOf({ session: { git }, base, trusted }: Workspace): Promise<Tree | undefined> {
  return git && trusted ? git.tree(base ?? trusted) : undefined;
}

export async function sourceChanges(workspace: Workspace, source: SourceState): Promise<Change[] | undefined> {
  const tree = await baseTreeOf(workspace);
  return tree && changesBetween(tree, source.files, (path) => !source.isGenerated(path));
}
