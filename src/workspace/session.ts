import { join, resolve } from 'node:path';
import envPaths from 'env-paths';
import { refuse } from '../core/errors.js';
import { LIMITS } from '../core/limits.js';
import { readBounded, realPath, statOf } from '../host/files.js';
import { Git } from '../host/git.js';
import { keyFromFile, keyFromPem, type LocalKey } from '../host/keys.js';
import { within } from '../host/paths.js';
import { childEnvironment } from '../host/process.js';
import { fileBackend } from '../store/file-store.js';
import { StatCache } from '../store/stat-cache.js';
import { keyOf, Store } from '../store/store.js';
import type { Settings } from './settings.js';

const isPostgres = (state: string) => /^postgres(ql)?:\/\//.test(state);

/** Opens one workspace's part of a state folder or a database. */
export async function openStore(state: string, workspaceId: string): Promise<Store> {
  const workspace = keyOf(workspaceId).slice(0, 32);
  if (isPostgres(state))
    return new Store((await import('../store/postgres-store.js')).postgresBackend(state, workspace));
  return new Store(fileBackend(join(state, 'v1', workspace)));
}

/** What the operator fixed at start, and what the process keeps between calls. */
export class Session {
  readonly root: string;
  /** A folder, or a PostgreSQL connection string. */
  readonly state: string;
  readonly defaultKeyFile: string;
  /** The content of `--policy`, read once. */
  readonly givenPolicy: { bytes: Buffer; pathInRoot: string | undefined } | undefined;
  readonly statCache: StatCache;
  git: Git | undefined;
  readonly #stores = new Map<string, Promise<Store>>();
  #key: LocalKey | undefined;

  private constructor(readonly settings: Settings) {
    this.root = realPath(settings.root);
    if (!statOf(this.root)?.isDirectory()) refuse('root-invalid', '--root is not a folder.');
    this.statCache = new StatCache(this.root);
    const userState = envPaths('gatewright', { suffix: '' }).log;
    const { state = userState, key, policy } = settings;
    if (!isPostgres(state) && /^\w+:\/\//.test(state))
      refuse('state-invalid', '--state must be a folder or a postgres:// URL.');
    this.state = isPostgres(state) ? state : realPath(state);
    this.defaultKeyFile = join(isPostgres(state) ? userState : this.state, 'signing-key.pem');
    for (const [flag, path] of [
      ['--state', this.state],
      ['--key', key],
    ] as const) {
      if (path && !isPostgres(path) && within(this.root, realPath(path)) !== undefined) {
        refuse(
          'state-inside-root',
          `${flag} is inside the workspace, where an agent could change it. Give a ${flag} outside --root.`,
        );
      }
    }
    if (policy !== undefined) {
      const [path = this.root, other] = [...new Set([realPath(policy), realPath(resolve(this.root, policy))])].filter(
        statOf,
      );
      if (other)
        refuse(
          'policy-ambiguous',
          '--policy names one file from the current folder and another from --root. Give an absolute path.',
        );
      this.givenPolicy = {
        bytes: readBounded(path, 'at --policy', LIMITS.documentBytes),
        pathInRoot: within(this.root, path),
      };
    }
  }

  static async open(settings: Settings): Promise<Session> {
    const session = new Session(settings);
    session.git = await Git.open(session.root);
    return session;
  }

  now(): Date {
    return new Date();
  }

  key(): LocalKey {
    const { key, keyPem } = this.settings;
    this.#key ??= keyPem && !key ? keyFromPem(keyPem) : keyFromFile(key ?? this.defaultKeyFile);
    return this.#key;
  }

  store(workspaceId: string): Promise<Store> {
    const store = this.#stores.get(workspaceId) ?? openStore(this.state, workspaceId);
    this.#stores.set(workspaceId, store);
    return store;
  }

  commandEnvironment(): NodeJS.ProcessEnv {
    return childEnvironment(
      [this.settings.keyPem?.trim() ?? '', isPostgres(this.state) ? this.state : ''].filter(Boolean),
    );
  }

  async close(): Promise<void> {
    for (const store of this.#stores.values()) await (await store).backend.close();
    this.#stores.clear();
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
