import { readdirSync } from 'node:fs';
import { join, posix } from 'node:path';
import { quoteSome } from '../core/text.js';
import type { EvidenceFile } from '../gates/evaluation.js';
import { type Finding, type Grant, hold } from '../gates/finding.js';
import type { Approvals } from '../host/approvals.js';
import { idOfEntry } from '../host/content-id.js';
import { SUBMODULE_MODE } from '../host/git.js';
import { findPaths, ifPresent, matcher, OWN_FOLDER, readBounded, statOf } from '../host/paths.js';
import { evidenceRules, POLICY_FILE } from '../host/policy.js';
import { baseTreeOf, type Change, changesBetween, type SourceState, statesOf } from '../host/source-state.js';
import type { Workspace } from '../host/workspace.js';

export const ASK_A_PERSON = 'If that is intended, stop and ask a person to approve it; otherwise undo it.';

/** How the files that match some globs, ignored or not, differ from the base. */
async function changesIn(workspace: Workspace, source: SourceState, patterns: readonly string[]): Promise<Change[]> {
  const tree = patterns.length > 0 ? await baseTreeOf(workspace) : undefined;
  if (!tree) return [];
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
  return changesBetween(
    tree,
    await statesOf(workspace, watched, source),
    (path) => (watched.has(path) || matches(path)) && !path.startsWith(`${OWN_FOLDER}/`),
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

/** A deleted file leaves only its folder's time, and that tells of the deletion only if no entry was made at that moment. */
function deletedAt(root: string, path: string): number {
  const folder = posix.dirname(path);
  const stats = statOf(join(root, folder));
  if (!stats) return deletedAt(root, folder);
  const entries = ifPresent(() => readdirSync(join(root, folder))) ?? [];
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
  const edits = changes.filter(
    ({ path, after }) => (after === undefined || source.tracked.has(path)) && !files.some((file) => file.path === path),
  );
  if (results.length === 0 || edits.length === 0) return [];
  const [latest] = edits
    .map(({ path }) => ({ path, at: source.files.get(path)?.stats.mtimeMs ?? deletedAt(root, path) }))
    .sort((a, b) => b.at - a.at);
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
  const inherited = results.filter((path) => isCommitted(path) && !changes.some((change) => change.path === path));
  if (inherited.length > 0)
    warnings.push(
      `${quoteSome(inherited)} is committed, and its age cannot be checked against your edits. Prefer a fresh result file.`,
    );
  const stale = results.filter(
    (path) => !isCommitted(path) && (statOf(join(root, path))?.mtimeMs ?? 0) < (latest?.at ?? 0),
  );
  if (stale.length === 0) return [];
  return [
    hold(
      'stale-results',
      `The results in ${quoteSome(stale)} are stale: ${quoteSome([latest?.path ?? ''])} was edited after them.`,
      'Run the tests or evals again, then evaluate.',
    ),
  ];
}
