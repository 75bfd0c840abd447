import { join, posix } from 'node:path';
import { quoteSome } from '../core/text.js';
import { idOfEntry } from '../host/content-id.js';
import { LINK_MODE, SUBMODULE_MODE, type Tree } from '../host/git.js';
import {
  findPaths,
  matcher,
  namesIn,
  OWN_FOLDER,
  readBounded,
  realPath,
  stampOf,
  statOf,
  within,
} from '../host/paths.js';
import { evidenceRules, POLICY_FILE } from '../policy/policy.js';
import type { EvidenceFile } from '../verdict/evaluation.js';
import { type Finding, type Grant, hold } from '../verdict/finding.js';
import type { Approvals } from '../workspace/approvals.js';
import { baseTreeOf, type Change, changesBetween, type SourceState, statesOf } from '../workspace/scan/source-state.js';
import type { Workspace } from '../workspace/workspace.js';

export const ASK_A_PERSON = 'If that is intended, stop and ask a person to approve it; otherwise undo it.';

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

/** Edits that only a person can accept: to protected paths, the policy, floor packs and pinned baselines. */
export async function guardedPathFindings(
  workspace: Workspace,
  source: SourceState,
  approvals: Approvals,
): Promise<Finding[]> {
  const baselines = [...evidenceRules(workspace.policy).values()].flatMap((rule) => rule.baseline ?? []);
  const kinds = [
    [
      'protected-path',
      'ROLLBACK',
      'Protected paths differ from the base',
      await changesIn(workspace, source, workspace.policy.protect ?? []),
    ],
    [
      'policy-changed',
      'HOLD',
      'The policy or a floor pack was edited, and the trusted version still applies',
      await policyChanges(workspace, source),
    ],
    [
      'baseline-changed',
      'HOLD',
      'A pinned baseline was edited, and the trusted version still applies',
      await changesIn(workspace, source, baselines),
    ],
  ] as const;
  return kinds.flatMap(([code, outcome, message, changes]) => {
    const grants = changes
      .map(
        ({ path, before, after }): Grant => ({
          code,
          name: path,
          version: `${before ?? 'absent'} -> ${after ?? 'absent'}`,
        }),
      )
      .filter((grant) => !approvals.cover(grant));
    return grants.length === 0
      ? []
      : [
          {
            code,
            outcome,
            message: `${message}: ${quoteSome(grants.map(({ name }) => name))}.`,
            remedy: ASK_A_PERSON,
            needsHuman: true,
            grants,
          },
        ];
  });
}

/** Call before commands run, and the result after. An edit that was undone meanwhile shows only in the file's times. */
export function watchProtected({ root, policy }: Workspace): () => Finding[] {
  const stamp = (path: string) => {
    const stats = statOf(realPath(join(root, path)));
    return stats && stampOf(stats);
  };
  const before = findPaths(root, policy.protect ?? [])
    .filter((path) => !path.startsWith(`${OWN_FOLDER}/`))
    .map((path) => ({ path, was: stamp(path) }));
  return () => {
    const touched = before.filter(({ path, was }) => stamp(path) !== was).map(({ path }) => path);
    return touched.length === 0
      ? []
      : [
          hold(
            'source-changed',
            `Protected paths were written while commands ran: ${quoteSome(touched)}.`,
            'Evaluate again without touching them. A command must not write them either.',
          ),
        ];
  };
}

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

export async function staleFindings(
  workspace: Workspace,
  source: SourceState,
  changes: readonly Change[],
  files: readonly EvidenceFile[],
): Promise<Finding[]> {
  const { root, session, head, warnings } = workspace;
  const results = files
    .filter(({ role, origin }) => role === 'candidate' && origin === 'workspace')
    .map(({ path }) => path);
  // A file of the base stays tracked for this purpose even if it is taken out of the index.
  const edits = changes
    .filter(
      ({ path, before }) =>
        (before !== undefined || source.tracked.has(path)) && !files.some((file) => file.path === path),
    )
    .map(({ path }) => path);
  if (results.length === 0 || edits.length === 0) return [];
  const times = edits.map((path) => {
    const stats = source.files.get(path)?.stats ?? statOf(join(root, path));
    return { path, mtimeMs: stats?.mtimeMs ?? deletedAt(root, path), ctimeMs: stats?.ctimeMs ?? 0 };
  });
  // A move, or a copy that keeps its times, leaves the modification time as it was. The change time shows those.
  const editAfter = (result: string) => {
    const { mtimeMs = 0, ctimeMs = 0 } = statOf(join(root, result)) ?? {};
    return times.find((edit) => edit.mtimeMs > mtimeMs || edit.ctimeMs > ctimeMs)?.path;
  };
  const headTree = await session.git?.tree(head);
  const states = await statesOf(
    workspace,
    results.filter((path) => headTree?.has(path)),
    source,
  );
  const isCommitted = (path: string) => {
    const entry = headTree?.get(path);
    return entry !== undefined && idOfEntry(entry) === states.get(path)?.id;
  };
  const doubtful = results.filter(
    (path) => isCommitted(path) && (editAfter(path) || !changes.some((change) => change.path === path)),
  );
  if (doubtful.length > 0)
    warnings.push(
      `${quoteSome(doubtful)} is committed, and its age cannot be checked against your edits. Prefer a fresh result file.`,
    );
  const stale = results.filter((path) => !isCommitted(path) && editAfter(path));
  const edited = stale[0] && editAfter(stale[0]);
  if (!edited) return [];
  return [
    hold(
      'stale-results',
      `The results in ${quoteSome(stale)} are stale: ${quoteSome([edited])} was edited after them.`,
      'Run the tests or evals again, then evaluate.',
    ),
  ];
}
