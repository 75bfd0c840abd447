import { readlinkSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import type { FileChange, WorkspaceDiff } from '../../change-audit/audit.js';
import { osPath } from '../../host/file-names.js';
import { realPath, statOf } from '../../host/files.js';
import { convert } from '../../host/git/conversions.js';
import { LINK_MODE, SUBMODULE_MODE } from '../../host/git/git.js';
import { within } from '../../host/paths.js';
import { sameJson } from '../../integrity/digest.js';
import { changedKeys } from './git-settings.js';
import type { FileEntry, Snapshot } from './snapshot.js';
import { describeEntry, isSettingsFile, POINTER, type Scanner } from './snapshot.js';

const isMetadata = (path: string) => path.startsWith('.git/') || path.includes('/.git/');

/** The permission bits that the earlier snapshot knows. */
function modeMaskOf({ fromCommit }: Snapshot): number {
  if (!fromCommit) return 0o7777;
  return fromCommit.ignoresModes ? 0 : 0o100;
}

/** A file as `describeEntry` would give its entry. */
function asEntry([id, mode]: FileEntry): string {
  if (id.startsWith('link:')) return `${LINK_MODE} ${id.slice('link:'.length)}`;
  return `${mode & 0o100 ? 100755 : 100644} ${id}`;
}

/** Names the settings that changed, and leaves out a file in which only a branch's upstream did. */
function metadataChanges(
  paths: readonly string[],
  before: Snapshot,
  after: Snapshot,
): Pick<WorkspaceDiff, 'metadata' | 'settings'> {
  const settings = new Map<string, string[]>();
  const metadata = paths.filter((path) => {
    const entriesIn = ({ repositories }: Snapshot) =>
      repositories.find(({ prefix }) => path.startsWith(`${prefix}.git/`))?.settings?.entries;
    const then = entriesIn(before);
    const now = entriesIn(after);
    if (!isSettingsFile(path) || !then || !now) return true;
    settings.set(path, changedKeys(then, now));
    return !sameJson(then, now);
  });
  return { metadata, settings };
}

/**
 * Unchanged files whose entry in HEAD or the index is new: `hidden` where it is not what the working copy holds, and
 * `adopted` where git did not track the file before, as with an ignored `.env` that is now committed.
 */
async function changedInGit(
  scanner: Scanner,
  before: Snapshot,
  after: Snapshot,
  changed: ReadonlySet<string>,
): Promise<{ hidden: string[]; adopted: string[] }> {
  const hidden = new Set<string>();
  const adopted = new Set<string>();
  for (const now of after.repositories) {
    const then = before.repositories.find(({ prefix }) => prefix === now.prefix);
    const git = await scanner.git(now.prefix);
    if (!then || !git || then === now) continue;
    const oldTree = await git.tree(then.head ?? undefined);
    const newTree = await git.tree(now.head ?? undefined);
    const committed =
      then.head === now.head
        ? []
        : [...new Set([...oldTree.keys(), ...newTree.keys()])].map(
            (path) => [path, describeEntry(newTree.get(path))] as const,
          );
    const stagedThen = new Map(then.staged);
    for (const [name, entry] of [...committed, ...now.staged]) {
      const path = now.prefix + name;
      if (changed.has(path) || entry === describeEntry(oldTree.get(name))) continue;
      const file = after.files.get(path);
      const inner = after.repositories.find(({ prefix }) => prefix === `${path}/`);
      const asFile = file && asEntry(file);
      const stagedBefore = then.head === now.head && stagedThen.get(name) === entry;
      if (entry !== (inner ? `${SUBMODULE_MODE} ${inner.head}` : (asFile ?? null)) && !stagedBefore) hidden.add(path);
      else if (file && !oldTree.has(name) && !stagedThen.has(name)) adopted.add(path);
    }
  }
  return { hidden: [...hidden], adopted: [...adopted] };
}

function escapes(root: string, path: string): boolean {
  const absolute = join(root, path);
  const target = within(root, realPath(resolve(realPath(dirname(absolute)), readlinkSync(osPath(absolute)))));
  return target === undefined || isMetadata(`${target}/`) || within(root, realPath(absolute)) === undefined;
}

export async function compareSnapshots(scanner: Scanner, before: Snapshot, after: Snapshot): Promise<WorkspaceDiff> {
  const { fromCommit } = before;
  const modeMask = modeMaskOf(before);
  const sameMode = (a: FileEntry, b: FileEntry) => a[0].startsWith('link:') || (a[1] & modeMask) === (b[1] & modeMask);
  const all: FileChange[] = [...(fromCommit?.moved ?? [])];
  let kept = 0;
  for (const [path, entry] of after.files) {
    const old = before.files.get(path);
    if (old) kept++;
    if (old !== entry && (old?.[0] !== entry[0] || !sameMode(old, entry)))
      all.push({ path, change: old ? 'modified' : 'created' });
  }
  if (kept < before.files.size)
    for (const path of before.files.keys()) if (!after.files.has(path)) all.push({ path, change: 'deleted' });
  // A commit holds files after git's conversions, such as of line endings.
  const git = await scanner.git('');
  const modified = all
    .filter(({ change }) => change === 'modified')
    .flatMap(({ path }) => [statOf(join(scanner.root, path)) ?? []].flat().map((stats) => ({ path, stats })));
  const converted = fromCommit && git ? (await convert(git, modified)).ids : undefined;
  const sparse = fromCommit && git?.config.sparse ? (await git.files(false)).skipped : new Set<string>();
  const real = all.filter(({ path }) => {
    const old = before.files.get(path);
    const now = after.files.get(path);
    if (!old) return true;
    if (!now) return !sparse.has(path);
    const standsForLink = fromCommit && git?.config.symlinks === false && old[0] === `link:${now[0]}`;
    return !standsForLink && !(converted?.get(path) === old[0] && sameMode(old, now));
  });
  const lasting = before.repositories.filter(({ prefix }) => after.repositories.some((now) => now.prefix === prefix));
  const watched = (path: string) =>
    path.startsWith('.git/') || lasting.some(({ prefix }) => path.startsWith(`${prefix}.git/`));
  // An inner .git that comes or goes is one change, since it can hold hooks, settings or any file out of sight.
  const inner = real
    .filter(({ path }) => path.endsWith(`.git${POINTER}`) && isMetadata(path) && !watched(path))
    .map(({ path, change }) => ({ path: path.slice(0, -POINTER.length), change }));
  const onDisk = [...real.filter(({ path }) => !isMetadata(path)), ...inner];
  const { hidden, adopted } = await changedInGit(scanner, before, after, new Set(onDisk.map(({ path }) => path)));
  const changes = [...onDisk, ...adopted.map((path): FileChange => ({ path, change: 'created' }))].sort((a, b) =>
    a.path < b.path ? -1 : 1,
  );
  return {
    changes,
    hidden,
    ...metadataChanges(fromCommit ? [] : real.map(({ path }) => path).filter(watched), before, after),
    escapingLinks: changes
      .map(({ path }) => path)
      .filter((path) => after.files.get(path)?.[0].startsWith('link:') && escapes(scanner.root, path)),
  };
}
