import { mkdirSync, renameSync } from 'node:fs';
import { dirname, join } from 'node:path';
import envPaths from 'env-paths';
import { ifPresent, namesIn, statOf } from './files.js';

/** Moves what `to` lacks. A workspace's store moves whole or not at all, since two sets of counters do not merge file by file. */
function moveMissing(from: string, to: string, depth: number): void {
  if (!statOf(to)) {
    mkdirSync(dirname(to), { recursive: true });
    // Another process may be making the same move.
    ifPresent(() => renameSync(from, to));
  } else if (depth > 0 && statOf(from)?.isDirectory())
    for (const name of namesIn(from)) moveMissing(join(from, name), join(to, name), depth - 1);
}

/** The user's folder for the key and the store. */
export function userStateFolder(): string {
  const { log, data } = envPaths('gatewright', { suffix: '' });
  if (process.platform !== 'darwin') return log;
  // The first release used ~/Library/Logs there, which cleaners empty.
  if (statOf(log)) moveMissing(log, data, 2);
  return data;
}

/** Where a person's own key is kept, behind a passphrase. */
export const reviewerKeyFile = (): string => join(envPaths('gatewright', { suffix: '' }).config, 'reviewer-key.pem');
