import { randomUUID } from 'node:crypto';
import { join, relative } from 'node:path';
import { setImmediate as breathe } from 'node:timers/promises';
import type { FileChange } from '../../change-audit/audit.js';
import { refuse } from '../../core/errors.js';
import { quote } from '../../core/text.js';
import { isDenied, isFolder, isSettled, stampOf, statOf, walk } from '../../host/files.js';
import { contentId, idOfEntry } from '../../host/git/content-id.js';
import { Git, SUBMODULE_MODE, type Tree, type TreeEntry } from '../../host/git/git.js';
import type { FileState, Glance } from '../../store/stat-cache.js';
import { StatCache } from '../../store/stat-cache.js';
import type { Setting } from './git-settings.js';
import { SETTINGS_FILES, settingsOf } from './git-settings.js';

/** Content and permissions, then what shows without reading that neither has changed. A time of 0 shows nothing. */
export type FileEntry = [id: string, mode: number, changedAt: number, inode: number];

export interface Repository {
  /** Empty for the workspace's own repository, else a submodule's path and a slash. */
  prefix: string;
  head: string | null;
  indexStamp: string;
  /** Where the index differs from HEAD; null for a removal. */
  staged: [path: string, entry: string | null][];
  /** Absent in a commit, and in a snapshot of the first release. */
  settings?: { stamp: string; entries: Setting[] };
}

/** Every file of a workspace, ignored or not, with the state of each repository in it. */
export interface Snapshot {
  files: Map<string, FileEntry>;
  repositories: Repository[];
  /** Made from a commit, which knows only whether a file is executable, and nothing of git's own files. */
  fromCommit?: { moved: FileChange[]; ignoresModes: boolean };
}

/** Stands for a `.git` itself, be it a folder or a file that points to one. */
export const POINTER = '/(pointer)';
export const isSettingsFile = (path: string) => SETTINGS_FILES.some((name) => path.endsWith(`.git/${name}`));
export const describeEntry = (entry: TreeEntry | undefined) => (entry ? `${entry.mode} ${entry.id}` : null);

function kindOfChange(before: string | undefined, after: string | undefined): FileChange['change'] {
  if (before === undefined) return 'created';
  return after === undefined ? 'deleted' : 'modified';
}

async function stagedIn(git: Git, head: string | undefined): Promise<Repository['staged']> {
  const [{ index }, tree] = await Promise.all([git.files(false), git.tree(head)]);
  return [...new Set([...index.keys(), ...tree.keys()])]
    .filter((path) => describeEntry(index.get(path)) !== describeEntry(tree.get(path)))
    .map((path) => [path, describeEntry(index.get(path))]);
}

/** One workspace, looked at as often as an audit needs. */
export class Scanner {
  readonly #gits = new Map<string, Git | undefined>();

  constructor(
    readonly root: string,
    git: Git | undefined,
    readonly cache = new StatCache(root),
  ) {
    this.#gits.set('', git);
  }

  async git(prefix: string): Promise<Git | undefined> {
    if (!this.#gits.has(prefix)) {
      const folder = join(this.root, prefix);
      const git = statOf(join(folder, '.git')) && (await Git.open(folder).catch(() => undefined));
      // From a .git that is not a repository, git goes on up to the one around it.
      this.#gits.set(prefix, git?.prefix === '' ? git : undefined);
    }
    return this.#gits.get(prefix);
  }

  /** A repository's state, and the files of git's own that can run code or hide changes. */
  async #repository(
    prefix: string,
    previous: Snapshot | undefined,
  ): Promise<{ state: Repository; watched: [string, string][] } | undefined> {
    const git = await this.git(prefix);
    if (!git) return undefined;
    const folders = [...new Set([git.ownFolder, git.commonFolder])];
    const head = await git.commit('HEAD');
    const watched = folders.flatMap((folder) => {
      const names = [...SETTINGS_FILES, 'hooks', 'info/exclude', 'info/attributes'].filter(
        (name) => statOf(join(folder, name))?.isDirectory() === false,
      );
      walk(folder, 'hooks', (name) => names.push(name));
      return names.map((name): [string, string] => [`${prefix}.git/${name}`, join(folder, name)]);
    });
    const index = statOf(join(folders[0] ?? '', 'index'));
    const indexStamp = index && isSettled(index, Date.now()) ? stampOf(index) : '';
    const before = previous?.repositories.find((one) => one.prefix === prefix);
    const unchanged = indexStamp !== '' && before?.indexStamp === indexStamp && before.head === (head ?? null);
    const files = watched.filter(([path]) => isSettingsFile(path)).map(([, absolute]) => absolute);
    const stamp = files
      .map(statOf)
      .map((stats) => (stats && isSettled(stats, Date.now()) ? stampOf(stats) : randomUUID()))
      .join();
    const settings =
      before?.settings?.stamp === stamp ? before.settings : { stamp, entries: await settingsOf(git, files) };
    if (unchanged) return { state: settings === before.settings ? before : { ...before, settings }, watched };
    return { state: { prefix, head: head ?? null, indexStamp, staged: await stagedIn(git, head), settings }, watched };
  }

  /** What may not be read is known by its change time alone. */
  async #idOf(place: string, state: FileState): Promise<string> {
    const unreadable = `unreadable:${state.ctimeMs}`;
    if (isFolder(state)) return unreadable;
    try {
      state.id ||= await contentId(this.#gits.get('')?.objectFormat ?? 'sha1', `${this.root}/${place}`, state);
      return state.id;
    } catch (error) {
      if (isDenied(error)) return unreadable;
      throw error;
    }
  }

  /** A file is read only if its change time, which cannot be set back, differs from the previous snapshot's. */
  async scan(previous?: Snapshot, shared?: Glance): Promise<Snapshot> {
    const glance = shared ?? this.cache.glance();
    const { root } = this;
    const files = new Map<string, FileEntry>();
    const unread: { path: string; place: string; state: FileState }[] = [];
    const prefixes = new Set(['']);
    const look = (path: string, place: string) => {
      const known = previous?.files.get(path);
      const isKnown = (stats?: { ctimeMs: number; ino: number }) =>
        known?.[2] === stats?.ctimeMs && known?.[3] === stats?.ino;
      // Unless the source state shares this look, a known file needs no entry in the cache.
      if (known && known[2] !== 0 && !shared && isKnown(statOf(`${root}/${place}`))) {
        files.set(path, known);
        return;
      }
      const state = glance(place) ?? refuse('snapshot-failed', `${quote(path)} vanished while it was being read.`);
      if (known && isKnown(state)) {
        if (state.id === '' && !known[0].startsWith('unreadable:')) state.id = known[0];
        files.set(path, known);
      } else unread.push({ path, place, state });
    };
    const isGit = (path: string) =>
      (path === '.git' || path.endsWith('/.git')) && prefixes.add(path.slice(0, -'.git'.length)).size > 0;
    walk(root, '', (path) => look(isGit(path) ? `${path}${POINTER}` : path, path), {
      enter: (path) => !isGit(path),
      denied: (path) => look(path, path),
    });
    const repositories = (await Promise.all([...prefixes].map((prefix) => this.#repository(prefix, previous)))).filter(
      (one) => one !== undefined,
    );
    for (const [path, absolute] of repositories.flatMap(({ watched }) => watched)) look(path, relative(root, absolute));
    for (const prefix of prefixes)
      if (prefix !== '' && statOf(join(root, prefix, '.git'))?.isDirectory())
        files.set(`${prefix}.git${POINTER}`, ['folder', 0, 0, 0]);
    for (const [at, { path, place, state }] of unread.entries()) {
      if (at % 1024 === 1023) await breathe();
      files.set(path, [
        await this.#idOf(place, state),
        state.mode & 0o7777,
        state.settled ? state.ctimeMs : 0,
        state.ino,
      ]);
    }
    return { files, repositories: repositories.map(({ state }) => state) };
  }

  /** A commit as a snapshot. A submodule that has moved is one change, and its files are compared with where it now is. */
  async commitSnapshot(commit: string): Promise<Snapshot> {
    const ignoresModes = this.#gits.get('')?.config.fileMode === false;
    const moved: FileChange[] = [];
    const snapshot: Snapshot = { files: new Map(), repositories: [], fromCommit: { moved, ignoresModes } };
    const add = async (prefix: string, git: Git, head: string) => {
      snapshot.repositories.push({ prefix, head, indexStamp: '', staged: [] });
      const [tree, { index }] = await Promise.all([git.tree(head), git.files(false)]);
      const links = (entries: Tree) =>
        [...entries].filter(([, { mode }]) => mode === SUBMODULE_MODE).map(([path]) => path);
      for (const [path, entry] of tree)
        if (entry.mode !== SUBMODULE_MODE)
          snapshot.files.set(prefix + path, [idOfEntry(entry), entry.mode === '100755' ? 0o755 : 0o644, 0, 0]);
      for (const path of new Set([...links(tree), ...links(index)])) {
        const inner = await this.git(`${prefix}${path}/`);
        const checkedOut = await inner?.commit('HEAD');
        const before = tree.get(path)?.id;
        const now = checkedOut ?? (statOf(join(git.root, path)) ? index.get(path)?.id : undefined);
        if (before !== now)
          moved.push({
            path: prefix + path,
            change: kindOfChange(before, now),
          });
        if (inner && checkedOut) await add(`${prefix}${path}/`, inner, checkedOut);
      }
    };
    await add('', this.#gits.get('') ?? refuse('git-failed', 'This folder is not a git repository.'), commit);
    return snapshot;
  }

  /** Those of some paths that the workspace's repository tracks, itself or through its submodules. */
  async trackedAmong(paths: readonly string[], prefix = ''): Promise<Set<string>> {
    const index = paths.length > 0 ? (await (await this.git(prefix))?.files(false))?.index : undefined;
    const tracked = paths.filter((path) => index?.has(path.slice(prefix.length)));
    for (const [folder, { mode }] of index ?? []) {
      if (mode !== SUBMODULE_MODE) continue;
      const inner = `${prefix}${folder}/`;
      tracked.push(
        ...(await this.trackedAmong(
          paths.filter((path) => path.startsWith(inner)),
          inner,
        )),
      );
    }
    return new Set(tracked);
  }
}
