import { join } from 'node:path';
import { unescape as unescapeUrl } from 'node:querystring';
import { fileBackend } from './file-store.js';
import { keyOf, Store } from './store.js';

export const isPostgres = (state: string) => /^postgres(ql)?:\/\//.test(state);

/** Opens one workspace's part of a state folder or a database. */
export async function openStore(state: string, workspaceId: string): Promise<Store> {
  const workspace = keyOf(workspaceId).slice(0, 32);
  if (isPostgres(state)) return new Store((await import('./postgres-store.js')).postgresBackend(state, workspace));
  return new Store(fileBackend(join(state, 'v1', workspace)));
}

/** The driver takes PGPASSWORD for a URL that has no password of its own. */
export function isStoresPassword(url: string, password: string): boolean {
  const written = /^[^/]*\/\/[^/:]*:([^/]+)@|[?&]password=([^&]+)/.exec(url)?.slice(1).find(Boolean);
  return written === undefined || unescapeUrl(written) === password;
}
