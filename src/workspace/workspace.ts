import { join } from 'node:path';
import { refuse } from '../core/errors.js';
import { quoteSome } from '../core/text.js';
import { statOf } from '../host/files.js';
import type { Place } from '../host/find-files.js';
import { commitTree, diskTree } from '../host/git/file-tree.js';
import { PACK_FOLDER } from '../packs/pack.js';
import { POLICY_FILE } from '../policy/policy.js';
import { keyOf, type Store } from '../store/store.js';
import { finding } from '../verdict/finding.js';
import type { RecordContext } from '../verdict/record-context.js';
import { descriptorsOf, type Governance, loadGovernance, operatorPacks } from './governance/governance.js';
import { buildCatalog, type LoadedCatalog, type PackFile, packsIn } from './governance/pack-files.js';
import type { Commits } from './repository/commits.js';
import { perSession, type Session } from './session.js';

/** The workspace as one call sees it. */
export interface Workspace extends Commits, Governance, Place {
  session: Session;
  id: string;
  store: Store;
  warnings: string[];
  /** Set where a record is judged as of an earlier time. */
  asOf?: Date;
}

const kept = perSession(
  (): {
    trusted?: string | undefined;
    loading?: Promise<[Governance, string]> | undefined;
    packs?: PackFile[];
    catalog?: LoadedCatalog;
  } => ({}),
);

async function governanceAt(session: Session, trusted: string | undefined): Promise<[Governance, string]> {
  const { git, root } = session;
  const tree = git && trusted ? commitTree(git, await git.tree(trusted)) : diskTree(root);
  const [governance, rootCommit] = await Promise.all([
    loadGovernance(session, tree, trusted !== undefined),
    (trusted ?? git?.refs.head) && git?.rootCommit(trusted ?? 'HEAD'),
  ]);
  return [governance, governance.policy.workspaceId ?? (rootCommit || `folder:${keyOf(root).slice(0, 32)}`)];
}

export async function openWorkspace(session: Session): Promise<Workspace> {
  const warnings: string[] = [];
  const commits = await session.commits(warnings);
  const cache = kept(session);
  if (!cache.loading || cache.trusted !== commits.trusted)
    Object.assign(cache, { trusted: commits.trusted, loading: governanceAt(session, commits.trusted) });
  const [governance, id] = await (cache.loading ?? governanceAt(session, commits.trusted)).catch((error: unknown) => {
    cache.loading = undefined;
    throw error;
  });
  if (governance.uncommittedFloors.length > 0)
    warnings.push(
      `${quoteSome(governance.uncommittedFloors)} is not in the trusted commit, and was read at start for --policy.`,
    );
  if (governance.digest === null && !governance.problem && !commits.toFetch) {
    warnings.push(
      statOf(join(session.root, POLICY_FILE))
        ? `${POLICY_FILE} is not in the trusted commit, so only the default floor applies. Commit it to the default branch (with no remote, restart the server after), or start with --policy ${POLICY_FILE}.`
        : `There is no policy, so only the default floor applies. \`gatewright init\` writes ${POLICY_FILE}, which takes effect once committed to the default branch, or with --policy.`,
    );
  }
  const place = { root: session.root, cwd: session.cwd, ignoreCase: session.git?.config.ignoreCase };
  return { ...commits, ...governance, ...place, session, id, store: await session.store(id), warnings };
}

/** The workspace under the policy that was in effect for a record. Undefined where this checkout cannot show that policy. */
export async function workspaceThen(
  workspace: Workspace,
  context: RecordContext,
  asOf: Date,
): Promise<Workspace | undefined> {
  const { session, trusted, digest } = workspace;
  const { git } = session;
  if (!git || !trusted || !context.trusted) return context.policyDigest === digest ? { ...workspace, asOf } : undefined;
  const then = await git.commit(context.trusted);
  if (
    !then ||
    (await git.mergeBase(then, trusted)) !== then ||
    (session.givenPolicy && context.policyDigest !== digest)
  )
    return undefined;
  const [governance] = then === trusted ? [workspace] : await governanceAt(session, then);
  const base = (context.base && (await git.commit(context.base))) ?? undefined;
  return governance.problem ? undefined : { ...workspace, ...governance, trusted: then, base, asOf };
}

export const nowIn = ({ asOf, session }: Workspace): Date => asOf ?? session.now();

/** A workspace whose policy loaded. Nothing is judged under one that did not. The caller must heed `toFetch`. */
export async function openJudged(session: Session): Promise<Workspace> {
  const workspace = await openWorkspace(session);
  if (workspace.problem) throw workspace.problem;
  return workspace;
}

export function requireTrustedBranch({ toFetch }: Workspace): void {
  if (!toFetch) return;
  const { message, remedy } = finding('trusted-branch-missing', toFetch);
  refuse('trusted-branch-missing', `${message} ${remedy}`);
}

/** The same for a call that has no HOLD to give. */
export async function openGoverned(session: Session): Promise<Workspace> {
  const workspace = await openJudged(session);
  requireTrustedBranch(workspace);
  return workspace;
}

/** Every pack that a call may name: the fixed ones first, then the workspace's as they are on disk. */
export async function catalogOf({
  session,
  root,
  fixedPacks,
  bundles,
  providers,
  builtIns,
  floorFiles,
}: Workspace): Promise<LoadedCatalog> {
  const disk = diskTree(root);
  const onDisk = [
    ...(await packsIn(disk, PACK_FOLDER, ['project:'])),
    ...(await operatorPacks(session, disk, bundles)),
  ];
  const fixedIds = new Set(fixedPacks.map(({ pack }) => ('metadata' in pack ? pack.metadata.id : '')));
  const packs = [
    ...fixedPacks,
    ...onDisk.filter(
      ({ path, pack }) => !floorFiles.includes(path) && !('metadata' in pack && fixedIds.has(pack.metadata.id)),
    ),
  ];
  const cache = kept(session);
  const unchanged =
    cache.packs?.length === packs.length &&
    packs.every(({ pack, path }, at) => cache.packs?.[at]?.pack === pack && cache.packs[at].path === path);
  if (!unchanged || !cache.catalog) {
    cache.packs = packs;
    cache.catalog = buildCatalog(packs, builtIns, descriptorsOf(providers));
  }
  return cache.catalog;
}
