import { existsSync, opendirSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { codeOf, refuse } from '../core/errors.js';
import { ifPresent, publishOnce, statOf } from '../host/files.js';
import type { Backend } from './store.js';

/** One file for each entry, in a folder for each space. */
export function fileBackend(folder: string): Backend {
  function pathOf(space: string, key = ''): string {
    if (!/^\w[\w.-]*$/.test(space) || !/^[\w-]*$/.test(key))
      refuse('store-key-invalid', 'That is not a key of the store.');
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

  function read(path: string): string | undefined {
    const stats = statOf(path);
    if (stats && !stats.isFile()) refuse('store-corrupt', 'An entry in the store is a link or a folder. Remove it.');
    return stats && readFileSync(path, 'utf8');
  }

  return {
    get: (space, key) => guarded(() => read(pathOf(space, key))),
    put: (space, key, text) =>
      guarded(() => {
        const path = pathOf(space, key);
        if ([folder, dirname(path)].some((parent) => statOf(parent)?.isSymbolicLink()))
          refuse('store-corrupt', 'A folder in the store is a link. Remove it.');
        return !existsSync(path) && publishOnce(path, text) ? text : (read(path) ?? text);
      }),
    keys: (space, { prefix = '', most = Infinity } = {}) =>
      guarded(() => {
        const keys: string[] = [];
        const listing = ifPresent(() => opendirSync(pathOf(space)));
        for (let entry = listing?.readSync(); entry && keys.length < most; entry = listing?.readSync()) {
          if (!entry.name.startsWith('.') && entry.name.startsWith(prefix)) keys.push(entry.name);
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
}
