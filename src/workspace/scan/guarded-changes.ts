import { join } from 'node:path';
import type { Change } from '../../core/files/change.js';
import { matcher } from '../../core/globs.js';
import { readBounded, realPath, statOf } from '../../host/files.js';
import { diskTree } from '../../host/git/file-tree.js';
import type { Tree } from '../../host/git/git.js';
import { LINK_MODE, SUBMODULE_MODE } from '../../host/git/git.js';
import { OWN_PREFIX, within } from '../../host/paths.js';
import { sameJson } from '../../integrity/digest.js';
import { AIWG_CONFIG } from '../../policy/aiwg-config.js';
import { baselinePatterns, POLICY_FILE } from '../../policy/policy.js';
import type { GuardedChanges } from '../../verdict/rules/guarded-paths.js';
import { aiwgGatesOf } from '../governance/governance.js';
import type { Workspace } from '../workspace.js';
import { changesBetween } from './identify.js';
import { guardedPaths } from './protected-paths.js';
import type { SourceState } from './source-state.js';
import { baseTreeOf, statesOf } from './source-state.js';

const unusual = new WeakMap<Tree, string[]>();

/** For a link or a submodule, of which even a large tree has few. */
function pathsWithMode(tree: Tree, mode: string): string[] {
  const paths = unusual.get(tree) ?? tree.paths.filter((_, at) => tree.valueAt(at)?.mode.startsWith('100') === false);
  unusual.set(tree, paths);
  return paths.filter((path) => tree.get(path)?.mode === mode);
}

/** Where the committed links among some globs lead. Editing the target changes what is read through the link. */
function linkTargets(workspace: Workspace, tree: Tree, patterns: readonly string[]): string[] {
  const { root } = workspace;
  const matches = matcher(patterns, workspace);
  return pathsWithMode(tree, LINK_MODE).flatMap((link) => {
    const below = matches(link) ? [link] : patterns.filter((pattern) => pattern.startsWith(`${link}/`));
    const target = below.length > 0 && within(root, realPath(join(root, link)));
    return target ? [link, ...below.map((pattern) => target + pattern.slice(link.length))] : [];
  });
}

/** How the files that match some globs, ignored or not, differ from the base. */
async function changesIn(workspace: Workspace, source: SourceState, given: readonly string[]): Promise<Change[]> {
  const tree = given.length > 0 ? await baseTreeOf(workspace) : undefined;
  if (!tree) return [];
  const patterns = [...given, ...linkTargets(workspace, tree, given)];
  const matches = matcher(patterns, workspace);
  const submodules = pathsWithMode(tree, SUBMODULE_MODE);
  // Only a submodule's commit is in the base, so a change anywhere in it counts for the paths inside. A file that the
  // submodule ignores changes nothing there, and so stands for itself.
  const owners = (await guardedPaths(workspace, source, patterns)).map((path) => {
    const folder = submodules.find((one) => path.startsWith(`${one}/`));
    return folder && isSourceOf(source.submodules.get(folder), path.slice(folder.length + 1)) ? folder : path;
  });
  const watched = new Set([
    ...owners,
    ...submodules.filter((folder) => matches(folder) || patterns.some((pattern) => pattern.startsWith(`${folder}/`))),
  ]);
  // Exports and approvals are added to our own folder, so only what the base has there is guarded.
  const counts = (path: string) => !path.startsWith(OWN_PREFIX) || tree.has(path);
  return changesBetween(
    tree,
    await statesOf(workspace, watched, source),
    (path) => (watched.has(path) || matches(path)) && counts(path),
  );
}

function isSourceOf(submodule: SourceState | undefined, path: string): boolean {
  if (!submodule || submodule.files.has(path) || path === '.git') return true;
  return [...submodule.submodules].some(
    ([folder, inner]) => path.startsWith(`${folder}/`) && isSourceOf(inner, path.slice(folder.length + 1)),
  );
}

/** AIWG rewrites its settings for many reasons, so only an edit of their floors and ceilings counts. */
async function aiwgChanges(workspace: Workspace, source: SourceState): Promise<Change[]> {
  const { aiwgGates, root } = workspace;
  const changes = aiwgGates ? await changesIn(workspace, source, [AIWG_CONFIG]) : [];
  const isSame = changes.length > 0 && sameJson(await aiwgGatesOf(diskTree(root)).catch(() => null), aiwgGates);
  return isSame ? [] : changes;
}

/** The policy files whose content is not in effect. What `--policy` read at start is in effect, committed or not. */
async function policyChanges(workspace: Workspace, source: SourceState): Promise<Change[]> {
  const { session, root, digest, floorFiles, uncommittedFloors } = workspace;
  const changes = await changesIn(workspace, source, [...(digest === null ? [] : [POLICY_FILE]), ...floorFiles]);
  const given = session.givenPolicy;
  if (!given) return changes;
  const holds = (path: string, bytes: Buffer) =>
    statOf(join(root, path))?.size === bytes.length && readBounded(join(root, path), path, bytes.length).equals(bytes);
  const read = new Map([...given.packFiles].filter(([path]) => uncommittedFloors.includes(path)));
  if (given.pathInRoot !== undefined) read.set(given.pathInRoot, given.bytes);
  const others = changes.filter(
    ({ path, before }) =>
      !read.has(path) && !(path === POLICY_FILE && (before === undefined || holds(path, given.bytes))),
  );
  const edited = [...read].filter(([path, bytes]) => !holds(path, bytes)).map(([path]) => path);
  const states = await statesOf(workspace, edited, source);
  return [...others, ...edited.map((path) => ({ path, before: digest ?? undefined, after: states.get(path)?.id }))];
}

/** Files that git calls clean, and that may differ from a commit only by a filter. */
const filteredChanges = (source: SourceState, changes: readonly Change[]): Change[] =>
  changes.filter(({ path, before }) => source.filtered.has(path) && before === source.listing.index.get(path)?.id);

/** With `wholeTree`, as for a release, a filter leaves every file that it touches in doubt, guarded or not. */
export async function guardedChanges(
  workspace: Workspace,
  source: SourceState,
  { wholeTree = false } = {},
): Promise<GuardedChanges> {
  const paths = await changesIn(workspace, source, workspace.policy.protect ?? []);
  const policy = [...(await policyChanges(workspace, source)), ...(await aiwgChanges(workspace, source))];
  const baselines = await changesIn(workspace, source, baselinePatterns(workspace.policy));
  const filtered = filteredChanges(source, [
    ...paths,
    ...policy,
    ...baselines,
    ...(wholeTree ? source.uncommitted : []),
  ]);
  const certain = (changes: Change[]) => changes.filter((change) => !filtered.includes(change));
  return {
    'protected-path': certain(paths),
    'policy-changed': certain(policy),
    'baseline-changed': certain(baselines),
    'needs-filter': filtered,
  };
}
