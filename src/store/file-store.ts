import { existsSync, mkdirSync, opendirSync, readdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { codeOf, refuse } from '../core/errors.js';
import { ifPresent, publishOnce, statOf } from '../host/files.js';
import type { Backend } from './backend.js';
import { ASIDE, asideKey, refuseDamaged } from './backend.js';

/** Other names are no entries: our own temporary files, and what an editor or a file manager leaves. */
const KEY = /^[\w-]*$/;

/** One file for each entry, in a folder for each space. */
export function fileBackend(folder: string): Backend {
  function pathOf(space: string, key = ''): string {
    if (!/^\w[\w.-]*$/.test(space) || !KEY.test(key)) refuse('store-key-invalid', 'That is not a key of the store.');
    return join(folder, space, key);
  }

  async function guarded<T>(work: () => T): Promise<T> {
    try {
      return work();
    } catch (error) {
      const code = codeOf(error);
      if (!code?.startsWith('E')) throw error;
      return refuse(
        'store-unavailable',
        `The store cannot be used (${code}). Check the space and permissions of the --state folder.`,
      );
    }
  }

  function read(space: string, key: string): string | undefined {
    const stats = statOf(pathOf(space, key));
    if (stats && !stats.isFile()) refuseDamaged(backend, space, key);
    return stats && readFileSync(pathOf(space, key), 'utf8');
  }

  const backend: Backend = {
    get: (space, key) => guarded(() => read(space, key)),
    put: (space, key, text) =>
      guarded(() => {
        const path = pathOf(space, key);
        if ([folder, dirname(path)].some((parent) => statOf(parent)?.isSymbolicLink()))
          refuse('store-corrupt', 'A folder in the store is a link. Remove it.');
        return !existsSync(path) && publishOnce(path, text) ? text : (read(space, key) ?? text);
      }),
    remove: (space, key) => guarded(() => rmSync(pathOf(space, key), { force: true })),
    setAside: (space, key) =>
      guarded(() => {
        mkdirSync(pathOf(ASIDE + space), { recursive: true, mode: 0o700 });
        renameSync(pathOf(space, key), pathOf(ASIDE + space, asideKey(key)));
      }),
    nameOf: (space, key) => `${basename(dirname(folder))}/${basename(folder)}/${space}/${key} under the state folder`,
    keys: (space, { prefix = '', most = Infinity } = {}) =>
      guarded(() => {
        const keys: string[] = [];
        const listing = ifPresent(() => opendirSync(pathOf(space)));
        for (let entry = listing?.readSync(); entry && keys.length < most; entry = listing?.readSync()) {
          if (KEY.test(entry.name) && entry.name.startsWith(prefix)) keys.push(entry.name);
        }
        listing?.closeSync();
        return keys.sort();
      }),
    spaces: () =>
      guarded(
        () =>
          ifPresent(() =>
            readdirSync(folder)
              .filter((name) => !name.startsWith('.'))
              .sort(),
          ) ?? [],
      ),
    close: async () => undefined,
  };
  return backend;
}
