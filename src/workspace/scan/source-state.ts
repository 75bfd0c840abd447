import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { setImmediate as breathe } from 'node:timers/promises';
import type { Change } from '../../core/files/change.js';
import { PathMap } from '../../core/files/path-map.js';
import type { Matcher } from '../../core/globs.js';
import { matcher } from '../../core/globs.js';
import { sortedSet } from '../../core/order.js';
import { namesIn, realPath, statOf, walk } from '../../host/files.js';
import { idOfEntry } from '../../host/git/content-id.js';
import type { Listing, Tree, TreeEntry } from '../../host/git/git.js';
import { Git, SUBMODULE_MODE } from '../../host/git/git.js';
import { OWN_PREFIX } from '../../host/paths.js';
import { outputPatterns } from '../../policy/policy.js';
import type { FileState, Glance } from '../../store/stat-cache.js';
import { StatCache } from '../../store/stat-cache.js';
import type { Session } from '../session.js';
import type { Workspace } from '../workspace.js';
import type { Site } from './identify.js';
import { changesBetween, identify } from './identify.js';

export interface SourceState {
  /** The same in every clone that has the same content. */
  digest: string;
  /** It differs from HEAD, in more than files that only a filter could explain. */
  dirty: boolean;
  files: PathMap<FileState>;
  listing: Listing;
  /** How it differs from HEAD. */
  uncommitted: Change[];
  /** By path, the clean filter without which a file cannot be compared with its commit. */
  filtered: ReadonlyMap<string, string>;
  /** The state of each submodule that is checked out. */
  submodules: ReadonlyMap<string, SourceState>;
  /** It is no source even if git tracks it. */
  isGenerated: Matcher;
}

interface Exclusions {
  isGenerated: Matcher;
  /** It is no source unless git tracks it. */
  isCache: Matcher;
}

const NOTHING_EXCLUDED: Exclusions = { isGenerated: () => false, isCache: () => false };
const NOT_SOURCE_WITHOUT_GIT = ['.git', 'node_modules', '.venv', '__pycache__'];
/** Saving the cache costs about as much as reading one file in this many. */
const SAVE_RATIO = 50;

/** Whether a folder is another work tree of the same repository, which is no part of this one's source. */
export function isNestedWorktree(git: Git | undefined, folder: string): boolean {
  const pointer = join(folder, '.git');
  if (!git || !statOf(pointer)?.isFile()) return false;
  const target = realPath(
    resolve(
      folder,
      readFileSync(pointer, 'utf8')
        .replace(/^gitdir: /, '')
        .trim(),
    ),
  );
  const back = join(target, 'gitdir');
  // A pointer is only a file, so git's own record must point back at it.
  return (
    dirname(target) === realPath(join(git.commonFolder, 'worktrees')) &&
    statOf(back) !== undefined &&
    realPath(resolve(target, readFileSync(back, 'utf8').trim())) === realPath(pointer)
  );
}

function siteAt(root: string, git: Git | undefined, look: Glance, submodules = new Map<string, SourceState>()): Site {
  /** A submodule stands for its commit, or for its content once that differs. */
  async function folderId(path: string, entry: TreeEntry | undefined): Promise<string | undefined> {
    const folder = `${root}/${path}`;
    const recorded = entry?.mode === SUBMODULE_MODE ? idOfEntry(entry) : undefined;
    const opened =
      statOf(`${folder}/.git`) && (recorded || !isNestedWorktree(git, folder)) ? await Git.open(folder) : undefined;
    // From a .git that is not a repository, git goes on up to the one around it.
    const inner = opened?.prefix === '' ? opened : undefined;
    if (!inner && !recorded) return undefined;
    const state = await scan(new StatCache(folder), inner, inner?.refs.head, NOTHING_EXCLUDED);
    // Whatever lies in the folder of a submodule that was never checked out was put there by hand.
    if (!inner) return namesIn(folder).length > 0 ? `content:${state.digest}` : recorded;
    submodules.set(path, state);
    return state.dirty ? `content:${state.digest}` : `commit:${inner.refs.head}`;
  }
  return { root, git, look, folderId };
}

function listWithoutGit(root: string, { isGenerated, isCache }: Exclusions): Listing {
  const untracked: string[] = [];
  walk(root, '', (path) => untracked.push(path), {
    enter: (path, name) => !NOT_SOURCE_WITHOUT_GIT.includes(name) && !isGenerated(path) && !isCache(path),
  });
  return { index: new PathMap(), untracked, skipped: new Set() };
}

/** The part of a scan that needs no policy, and so can go on while the policy is read. */
export interface Survey {
  look: Glance;
  listing: Promise<Listing | undefined>;
}

/** While git lists the files, what the last run knew of them is loaded. */
export function survey({ git, statCache }: Pick<Session, 'git' | 'statCache'>): Survey {
  const look = statCache.glance();
  const listing = Promise.all([git?.files(true), breathe().then(() => statCache.load(look))]).then(([files]) => files);
  // If the policy is refused first, nobody waits for this.
  listing.catch(() => undefined);
  return { look, listing };
}

function digestOfFiles(files: PathMap<{ id: string }>): string {
  const hash = createHash('sha256');
  let lines = '';
  files.paths.forEach((path, at) => {
    lines += `${files.valueAt(at)?.id} ${path}\0`;
    if (lines.length < 32_768) return;
    hash.update(lines);
    lines = '';
  });
  return `sha256:${hash.update(lines).digest('hex')}`;
}

async function scan(
  cache: StatCache,
  git: Git | undefined,
  head: string | undefined,
  exclusions: Exclusions,
  { look, listing: listed } = survey({ git, statCache: cache }),
): Promise<SourceState> {
  const { root } = cache;
  const { isGenerated, isCache } = exclusions;
  const [fromGit, headTree = new PathMap<TreeEntry>()] = await Promise.all([listed, git?.tree(head)]);
  const listing = fromGit ?? listWithoutGit(root, exclusions);
  const untracked = listing.untracked.filter((path) => headTree.has(path) || !isCache(path));
  const tracked = listing.index.paths;
  const paths = (untracked.length > 0 ? [...tracked, ...untracked].sort() : tracked).filter(
    (path) => !isGenerated(path),
  );
  const submodules = new Map<string, SourceState>();
  const { files, filtered, effort } = await identify(siteAt(root, git, look, submodules), paths, listing);
  if (effort * SAVE_RATIO > paths.length) cache.save(paths);

  const uncommitted = changesBetween(headTree, files, (path) => !isGenerated(path));
  const isExplained = ({ path, before }: Change) => filtered.has(path) && before === listing.index.get(path)?.id;
  return {
    digest: digestOfFiles(files),
    dirty: !uncommitted.every(isExplained),
    files,
    listing,
    uncommitted,
    filtered,
    submodules,
    isGenerated,
  };
}

/** Tracked and unignored files, less our own folder, the outputs of commands and the untracked part of `audit.allow`. */
export function sourceStateOf(workspace: Workspace, begun?: Survey): Promise<SourceState> {
  const { session, policy, head } = workspace;
  const isOutput = matcher(outputPatterns(policy), workspace);
  const isGenerated = (path: string) => path.startsWith(OWN_PREFIX) || isOutput(path);
  return scan(
    session.statCache,
    session.git,
    head,
    { isGenerated, isCache: matcher(policy.audit?.allow ?? [], workspace) },
    begun,
  );
}

/** The ids of any files, ignored ones too. */
export async function statesOf(
  { root, session }: Workspace,
  paths: Iterable<string>,
  source: SourceState,
): Promise<PathMap<FileState>> {
  return (await identify(siteAt(root, session.git, session.statCache.glance()), sortedSet(paths), source.listing))
    .files;
}

/** The tree that changes are measured from. Without a merge base, the trusted commit's own is the cautious choice. */
export async function baseTreeOf({ session: { git }, base, trusted }: Workspace): Promise<Tree | undefined> {
  return git && trusted ? git.tree(base ?? trusted) : undefined;
}

export async function sourceChanges(workspace: Workspace, source: SourceState): Promise<Change[] | undefined> {
  if (workspace.base && workspace.base === workspace.head) return source.uncommitted;
  const tree = await baseTreeOf(workspace);
  return tree && changesBetween(tree, source.files, (path) => !source.isGenerated(path));
}

/** The digest that the source has where a commit is checked out. */
export function digestOfTree(tree: Tree, { isGenerated }: SourceState): string {
  const paths = tree.paths.filter((path) => !isGenerated(path));
  const idAt = (at: number) => [tree.get(paths[at] ?? '') ?? []].flat().map(idOfEntry).join();
  return digestOfFiles(new PathMap(paths, (at) => ({ id: idAt(at) })));
}
