import { join } from 'node:path';
import { refuse } from '../core/errors.js';
import { commitTree, diskTree } from '../host/file-tree.js';
import { statOf } from '../host/files.js';
import { POLICY_FILE } from '../policy/policy.js';
import { keyOf, type Store } from '../store/store.js';
import { descriptorsOf, type Governance, loadGovernance, operatorPacks } from './governance/governance.js';
import { buildCatalog, type LoadedCatalog, PACK_FOLDER, type PackFile, packsIn } from './governance/pack-files.js';
import { perSession, type Session } from './session.js';

interface Commits {
  head: string | undefined;
  trusted: string | undefined;
  /** The merge base of the two. */
  base: string | undefined;
}

/** The workspace as one call sees it. */
export interface Workspace extends Commits, Governance {
  session: Session;
  root: string;
  id: string;
  store: Store;
  warnings: string[];
}

async function findCommits({ git, settings }: Session, warnings: string[]): Promise<Commits> {
  if (!git) {
    if (settings.trustedRef)
      refuse('trusted-ref-invalid', '--trusted-ref needs a git repository, and --root is not in one.');
    warnings.push(
      'This folder is not a git repository, so protected paths, stale results and changed lines are not checked.',
    );
    return { head: undefined, trusted: undefined, base: undefined };
  }
  const [{ head, remote }, given] = await Promise.all([
    git.headAndRemoteDefault(),
    settings.trustedRef && git.trustedCommit(settings.trustedRef),
  ]);
  const trusted = given || (remote?.id ?? git.headWhenOpened);
  if (!given && !remote && head !== git.headWhenOpened) {
    warnings.push(
      'HEAD has moved since the server started. With no remote default branch and no --trusted-ref, the commit at start stays the trusted one.',
    );
  }
  const base = head && trusted && (await git.mergeBase(head, trusted));
  if (head && trusted && !base)
    warnings.push(
      'HEAD and the trusted commit have no common ancestor here, so files are compared with the trusted commit itself. Fetch the full history.',
    );
  return { head, trusted, base };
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
    trusted && git?.rootCommit(trusted),
  ]);
  return [governance, governance.policy.workspaceId ?? (rootCommit || `folder:${keyOf(root).slice(0, 32)}`)];
}

/** Looks the trusted commit up afresh, so that a long-lived server follows a pull. */
export async function openWorkspace(session: Session): Promise<Workspace> {
  const warnings: string[] = [];
  const commits = await findCommits(session, warnings);
  const cache = kept(session);
  if (!cache.loading || cache.trusted !== commits.trusted)
    Object.assign(cache, { trusted: commits.trusted, loading: governanceAt(session, commits.trusted) });
  const [governance, id] = await (cache.loading ?? governanceAt(session, commits.trusted)).catch((error: unknown) => {
    cache.loading = undefined;
    throw error;
  });
  if (governance.digest === null && !governance.problem) {
    warnings.push(
      statOf(join(session.root, POLICY_FILE))
        ? `${POLICY_FILE} is not in the trusted commit, so only the default floor applies. Commit it to the default branch (with no remote, restart the server after), or start with --policy ${POLICY_FILE}.`
        : `There is no policy, so only the default floor applies. \`gatewright init\` writes ${POLICY_FILE}, which takes effect once committed to the default branch, or with --policy.`,
    );
  }
  return { ...commits, ...governance, session, root: session.root, id, store: await session.store(id), warnings };
}

/** A workspace whose policy loaded. Nothing is judged under one that did not. */
export async function openGoverned(session: Session): Promise<Workspace> {
  const workspace = await openWorkspace(session);
  if (workspace.problem) throw workspace.problem;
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
