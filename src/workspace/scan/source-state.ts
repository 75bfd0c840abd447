import { createHash } from 'node:crypto';
import type { Stats } from 'node:fs';
import { setImmediate as breathe } from 'node:timers/promises';
import { contentId, convertedIds, idOfEntry } from '../../host/content-id.js';
import { Git, SUBMODULE_MODE, type Tree, type TreeEntry } from '../../host/git.js';
import { isSettled, matcher, OWN_FOLDER, statOf, walk } from '../../host/paths.js';
import { generatedPatterns } from '../../policy/policy.js';
import { perSession } from '../session.js';
import type { Workspace } from '../workspace.js';

export interface FileState {
  id: string;
  stats: Stats;
}

export interface Change {
  path: string;
  before: string | undefined;
  after: string | undefined;
}

type Identified = ReadonlyMap<string, { id: string }>;

export interface SourceSummary {
  /** The same in every clone that has the same content. */
  digest: string;
  dirty: boolean;
}

export interface SourceState extends SourceSummary {
  files: ReadonlyMap<string, FileState>;
  tracked: Tree;
  isGenerated(path: string): boolean;
}

/** The place that is scanned, with the ids already computed for it. */
interface Site {
  root: string;
  git: Git | undefined;
  known: Map<string, FileState>;
}

const knownIds = perSession(() => new Map<string, FileState>());
const siteOf = ({ root, session }: Workspace): Site => ({ root, git: session.git, known: knownIds(session) });
const isSameFile = (a: Stats, b: Stats) =>
  a.ctimeMs === b.ctimeMs && a.mtimeMs === b.mtimeMs && a.size === b.size && a.ino === b.ino;

/** A submodule stands for its commit, or for its content once that differs. */
async function submoduleId(root: string, recorded: string | undefined): Promise<string | undefined> {
  const git = statOf(`${root}/.git`) ? await Git.open(root) : undefined;
  if (!git) return recorded;
  const head = await git.commit('HEAD');
  const inner = await scan({ root, git, known: new Map() }, head, () => false);
  return inner.dirty ? `content:${inner.digest}` : `commit:${head}`;
}

async function identify(
  { root, git, known }: Site,
  paths: Iterable<string>,
  index: Tree,
): Promise<Map<string, FileState>> {
  const files = new Map<string, FileState>();
  const fresh: (FileState & { path: string })[] = [];
  const realFolders = new Map([['', true]]);
  const isRealFolder = (folder: string): boolean => {
    const real =
      realFolders.get(folder) ??
      (isRealFolder(folder.slice(0, Math.max(0, folder.lastIndexOf('/')))) &&
        statOf(`${root}/${folder}`)?.isDirectory() === true);
    realFolders.set(folder, real);
    return real;
  };
  const started = Date.now();
  let seen = 0;
  for (const path of paths) {
    const absolute = `${root}/${path}`;
    // What lies behind a linked folder is not in the repository, and may be outside the workspace.
    const stats = isRealFolder(path.slice(0, Math.max(0, path.lastIndexOf('/')))) ? statOf(absolute) : undefined;
    const earlier = known.get(path);
    if (++seen % 2048 === 0) await breathe();
    if (!stats) continue;
    if (earlier && isSameFile(earlier.stats, stats)) files.set(path, earlier);
    else if (stats.isDirectory()) {
      const entry = index.get(path);
      const id = await submoduleId(absolute, entry?.mode === SUBMODULE_MODE ? idOfEntry(entry) : undefined);
      if (id) files.set(path, { id, stats });
    } else fresh.push({ path, stats, id: await contentId(git?.objectFormat ?? 'sha1', absolute, stats) });
  }
  const converted =
    git &&
    (await convertedIds(
      git,
      fresh.filter(({ path, id }) => id !== index.get(path)?.id),
    ));
  for (const { path, stats, id } of fresh) {
    const state = { id: converted?.get(path) ?? id, stats };
    files.set(path, state);
    if (isSettled(stats, started)) known.set(path, state);
  }
  return files;
}

/** How `files` differ from a commit's tree, among the paths that `counts` admits. */
export function changesBetween(tree: Tree, files: Identified, counts: (path: string) => boolean): Change[] {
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

/** The paths that are source, in order, with the index and HEAD's tree. */
async function listSource({ git, root }: Site, head: string | undefined, isGenerated: (path: string) => boolean) {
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
  const summarise = (files: Identified): SourceSummary => {
    const listing = paths.map((path) => (files.has(path) ? `${files.get(path)?.id} ${path}\0` : ''));
    const digest = `sha256:${createHash('sha256').update(listing.join('')).digest('hex')}`;
    return { digest, dirty: changesBetween(headTree, files, (path) => !isGenerated(path)).length > 0 };
  };
  return { paths, index, summarise };
}

async function scan(
  site: Site,
  head: string | undefined,
  isGenerated: (path: string) => boolean,
): Promise<SourceState> {
  const { paths, index, summarise } = await listSource(site, head, isGenerated);
  const files = await identify(site, paths, index);
  return { ...summarise(files), files, tracked: index, isGenerated };
}

function generatedIn({ policy }: Workspace): (path: string) => boolean {
  const patterns = generatedPatterns(policy);
  const generated = patterns.length > 0 ? matcher(patterns) : () => false;
  return (path) => path.startsWith(`${OWN_FOLDER}/`) || generated(path);
}

/** Tracked and unignored files, less our own folder, the outputs of commands and `audit.allow`. */
export function sourceStateOf(workspace: Workspace): Promise<SourceState> {
  return scan(siteOf(workspace), workspace.head, generatedIn(workspace));
}

/** The same digest for a workspace that is being scanned anyway. A file found to be as the index has it is not read again. */
export async function sourceSummaryOf(
  workspace: Workspace,
  scan: () => Promise<(path: string) => string | undefined>,
): Promise<SourceSummary> {
  const site = siteOf(workspace);
  // git lists the files while the scan runs.
  const [{ paths, index, summarise }, scannedId] = await Promise.all([
    listSource(site, workspace.head, generatedIn(workspace)),
    scan(),
  ]);
  const files = new Map<string, { id: string }>();
  const others: string[] = [];
  for (const path of paths) {
    const entry = index.get(path);
    if (entry && entry.id === scannedId(path)) files.set(path, entry);
    else others.push(path);
  }
  for (const [path, state] of await identify(site, others, index)) files.set(path, state);
  return summarise(files);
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
