import { join } from 'node:path';
import type { Change } from '../../core/change.js';
import { matcher } from '../../core/globs.js';
import { readBounded, realPath, statOf } from '../../host/files.js';
import type { Tree } from '../../host/git.js';
import { LINK_MODE, SUBMODULE_MODE } from '../../host/git.js';
import { findPaths, OWN_FOLDER, within } from '../../host/paths.js';
import { baselinePatterns, POLICY_FILE } from '../../policy/policy.js';
import type { GuardedChanges } from '../../verdict/rules/guarded-paths.js';
import type { Workspace } from '../workspace.js';
import type { SourceState } from './source-state.js';
import { baseTreeOf, changesBetween, statesOf } from './source-state.js';

/** Where the committed links among some globs lead. Editing the target changes what is read through the link. */
function linkTargets(root: string, tree: Tree, patterns: readonly string[]): string[] {
  const matches = matcher(patterns);
  return [...tree].flatMap(([link, { mode }]) => {
    if (mode !== LINK_MODE) return [];
    const below = matches(link) ? [link] : patterns.filter((pattern) => pattern.startsWith(`${link}/`));
    const target = below.length > 0 && within(root, realPath(join(root, link)));
    return target ? [link, ...below.map((pattern) => target + pattern.slice(link.length))] : [];
  });
}

/** How the files that match some globs, ignored or not, differ from the base. */
async function changesIn(workspace: Workspace, source: SourceState, given: readonly string[]): Promise<Change[]> {
  const tree = given.length > 0 ? await baseTreeOf(workspace) : undefined;
  if (!tree) return [];
  const patterns = [...given, ...linkTargets(workspace.root, tree, given)];
  const matches = matcher(patterns);
  const submodules = [...tree].filter(([, { mode }]) => mode === SUBMODULE_MODE).map(([path]) => path);
  // Only a submodule's commit is in the base, so a change anywhere in it counts for the paths inside.
  const owners = findPaths(workspace.root, patterns).map(
    (path) => submodules.find((folder) => path.startsWith(`${folder}/`)) ?? path,
  );
  const watched = new Set([
    ...owners,
    ...submodules.filter((folder) => matches(folder) || patterns.some((pattern) => pattern.startsWith(`${folder}/`))),
  ]);
  // Exports and approvals are added to our own folder, so only what the base has there is guarded.
  const counts = (path: string) => !path.startsWith(`${OWN_FOLDER}/`) || tree.has(path);
  return changesBetween(
    tree,
    await statesOf(workspace, watched, source),
    (path) => (watched.has(path) || matches(path)) && counts(path),
  );
}

/** The policy files whose content is not in effect. What `--policy` read at start is in effect, committed or not. */
async function policyChanges(workspace: Workspace, source: SourceState): Promise<Change[]> {
  const { session, root, digest, floorFiles } = workspace;
  const changes = await changesIn(workspace, source, [...(digest === null ? [] : [POLICY_FILE]), ...floorFiles]);
  const given = session.givenPolicy;
  if (!given) return changes;
  const asRead = (path: string) =>
    statOf(join(root, path))?.size === given.bytes.length &&
    readBounded(join(root, path), path, given.bytes.length).equals(given.bytes);
  const others = changes.filter(
    ({ path, before }) =>
      path !== given.pathInRoot && !(path === POLICY_FILE && (before === undefined || asRead(path))),
  );
  if (given.pathInRoot === undefined || asRead(given.pathInRoot)) return others;
  const after = (await statesOf(workspace, [given.pathInRoot], source)).get(given.pathInRoot)?.id;
  return [...others, { path: given.pathInRoot, before: digest ?? undefined, after }];
}

export async function guardedChanges(workspace: Workspace, source: SourceState): Promise<GuardedChanges> {
  return {
    'protected-path': await changesIn(workspace, source, workspace.policy.protect ?? []),
    'policy-changed': await policyChanges(workspace, source),
    'baseline-changed': await changesIn(workspace, source, baselinePatterns(workspace.policy)),
  };
}
