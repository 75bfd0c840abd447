import { join, resolve } from 'node:path';
import { refuse } from '../core/errors.js';
import { realPath, statOf } from '../host/files.js';
import { Git } from '../host/git/git.js';
import { keyFromFile, keyFromPem, type LocalKey } from '../host/keys.js';
import { within } from '../host/paths.js';
import { childEnvironment } from '../host/processes/process.js';
import { userStateFolder } from '../host/state-folder.js';
import type { CacheKind } from '../store/cache-file.js';
import { isPostgres, isStoresPassword, openStore } from '../store/open-store.js';
import { StatCache } from '../store/stat-cache.js';
import { keyOf, type Store } from '../store/store.js';
import type { PullRequest } from '../verdict/rules/reviews.js';
import type { Commits } from './repository/commits.js';
import { findCommits } from './repository/commits.js';
import { findRoot } from './repository/find-root.js';
import type { GivenPolicy } from './repository/given-policy.js';
import { readGivenPolicy } from './repository/given-policy.js';
import { remotesOf } from './repository/trusted-branch.js';
import type { Settings } from './settings.js';

/** What the sessions on the worktrees of one repository have in common. */
interface Shared {
  /** HEAD of the operator's root when the process started. */
  headAtStart: string | undefined;
  stores: Map<string, Promise<Store>>;
  worktrees: Map<string, Session>;
  key?: LocalKey;
}

/** What a CI job adds to the operator's flags. */
export interface Job {
  host: 'github' | 'gitlab';
  /** Which share of the probes it runs, in place of judging. */
  shard?: { index: number; count: number } | undefined;
  /** What the jobs that ran those wrote. */
  shares: readonly Buffer[];
}

/** What the operator fixed at start, and what the process keeps between calls, for one worktree. */
export class Session {
  /** A folder, or a PostgreSQL connection string. */
  readonly state: string;
  /** The folder on this machine for the key, caches and artifacts. */
  readonly localState: string;
  readonly defaultKeyFile: string;
  readonly statCache: StatCache;
  /** The folder within the root that the CLI was started in. */
  cwd: string | undefined;
  /** In CI, the pull request whose reviews count as approvals. */
  pullRequest: PullRequest | undefined;
  /** Set by the command `ci`. */
  job: Job | undefined;
  #unused = true;

  private constructor(
    readonly settings: Settings,
    readonly root: string,
    readonly git: Git | undefined,
    readonly givenPolicy: GivenPolicy | undefined,
    private readonly shared: Shared,
  ) {
    const { state = userStateFolder(), key, hiddenTests } = settings;
    if (hiddenTests && !statOf(realPath(hiddenTests))?.isDirectory())
      refuse('arguments-invalid', '--hidden-tests is not a folder.');
    if (!isPostgres(state) && /^\w+:\/\//.test(state))
      refuse('state-invalid', '--state must be a folder or a postgres:// URL.');
    this.state = isPostgres(state) ? state : realPath(state);
    this.localState = isPostgres(state) ? userStateFolder() : this.state;
    this.defaultKeyFile = join(this.localState, 'signing-key.pem');
    this.statCache = new StatCache(root, this.cachePath('files', `${git?.objectFormat} ${root}`));
    for (const [flag, path] of Object.entries({ '--state': this.state, '--key': key, '--hidden-tests': hiddenTests })) {
      if (path && !isPostgres(path) && within(root, realPath(path)) !== undefined)
        refuse(
          'state-inside-root',
          `${flag} is inside the workspace, where an agent could change it. Give a ${flag} outside --root.${git ? '' : ' This folder is no git repository, so you may have meant to run this in a clone.'}`,
        );
    }
  }

  static async open(settings: Settings): Promise<Session> {
    const start = realPath(settings.root);
    if (!statOf(start)?.isDirectory()) refuse('root-invalid', '--root is not a folder.');
    const here = await Git.open(start);
    const root = settings.findRoot && here?.prefix ? await findRoot(here, settings) : start;
    const git = root === start ? here : await Git.open(root);
    const shared: Shared = { headAtStart: git?.refs.head, stores: new Map(), worktrees: new Map() };
    const session = new Session(settings, root, git, readGivenPolicy(root, settings), shared);
    session.cwd = within(root, start) || undefined;
    shared.worktrees.set(root, session);
    return session;
  }

  /** With no remote and no `--trusted-ref`, no commit later than that at start is trusted. */
  get trustsItsStart(): boolean {
    return this.git !== undefined && !this.settings.trustedRef && remotesOf(this.git).length === 0;
  }

  /** For a process that starts after the agent has: the commit that the agent started from. Call it before any other method. */
  startFrom(commit: string): void {
    this.shared.headAtStart = commit;
  }

  /** The same place as the root, in each worktree of its repository. */
  async worktreeRoots(): Promise<string[]> {
    const { git } = this;
    return git ? (await git.worktrees()).map((top) => resolve(top, git.prefix)) : [this.root];
  }

  /** The session on another worktree, under the same trust. Any other folder is refused, whether or not it exists. */
  async on(folder: string): Promise<Session> {
    const wanted = realPath(resolve(this.root, this.cwd ?? '', folder));
    if (wanted === this.root || wanted === resolve(this.root, this.cwd ?? '')) return this;
    const prefix = this.git?.prefix ?? '';
    const root = (await this.worktreeRoots()).find((one) => one === wanted || one === resolve(wanted, prefix));
    const git = root && statOf(root)?.isDirectory() ? await Git.open(root) : undefined;
    if (!root || !git || git.prefix !== prefix || realPath(git.commonFolder) !== realPath(this.git?.commonFolder ?? ''))
      return refuse(
        'workspace-unknown',
        '"workspace" must be a worktree of the root\'s own repository, as `git worktree list` shows them.',
      );
    const known = this.shared.worktrees.get(root);
    if (known?.git?.ownFolder === git.ownFolder) return known;
    // Packs inside the root are the workspace's, and so are read from the same place in the worktree.
    const packDirs = this.settings.packDirs?.map((given) =>
      resolve(root, within(this.root, realPath(given)) ?? resolve(given)),
    );
    const given = this.givenPolicy && { ...this.givenPolicy, pathInRoot: undefined };
    const session = new Session({ ...this.settings, packDirs }, root, git, given, this.shared);
    this.shared.worktrees.set(root, session);
    return session;
  }

  /** Looks the commits up afresh, so that a long-lived server follows a pull. A CLI command has only just looked. */
  async commits(warnings: string[]): Promise<Commits> {
    const { trustedRef, oneCall } = this.settings;
    if (!(oneCall && this.#unused)) await this.git?.refresh();
    this.#unused = false;
    return findCommits(this.git, { trustedRef, headAtStart: this.shared.headAtStart }, this.now(), warnings);
  }

  now(): Date {
    return new Date();
  }

  cachePath(kind: CacheKind, name: string): string {
    return join(this.localState, 'cache', kind, keyOf(name));
  }

  key(): LocalKey {
    const { key, keyPem } = this.settings;
    this.shared.key ??= keyPem && !key ? keyFromPem(keyPem) : keyFromFile(key ?? this.defaultKeyFile);
    return this.shared.key;
  }

  store(workspaceId: string): Promise<Store> {
    const store = this.shared.stores.get(workspaceId) ?? openStore(this.state, workspaceId);
    this.shared.stores.set(workspaceId, store);
    return store;
  }

  commandEnvironment(): NodeJS.ProcessEnv {
    const url = isPostgres(this.state) ? this.state : '';
    const { PGPASSWORD, ...others } = childEnvironment([this.settings.keyPem?.trim() ?? '', url].filter(Boolean));
    return { ...others, ...(PGPASSWORD && !(url && isStoresPassword(url, PGPASSWORD)) && { PGPASSWORD }) };
  }

  async close(): Promise<void> {
    for (const store of this.shared.stores.values()) await (await store).backend.close();
    this.shared.stores.clear();
  }
}

/** State that a module keeps for each session. */
export function perSession<T>(create: () => T): (session: Session) => T {
  const kept = new WeakMap<Session, T>();
  return (session) => {
    const value = kept.get(session) ?? create();
    kept.set(session, value);
    return value;
  };
}
