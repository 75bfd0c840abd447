import { chmodSync, mkdtempSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { digestOfBytes, hexOf } from '../integrity/digest.js';
import { osPath } from './file-names.js';
import { isDenied, namesIn, realPath, removeFolder, statOf, walk } from './files.js';
import { processExists } from './processes/descendants.js';
import { machine } from './processes/lock.js';

const live = new Set<string>();

/** A test may leave a folder that cannot be written, and so cannot be emptied. */
function unlock(folder: string): void {
  const enter = (path: string) => {
    chmodSync(osPath(join(folder, path)), 0o700);
    return true;
  };
  if (!statOf(folder)?.isDirectory()) return;
  enter('');
  walk(folder, '', () => undefined, { enter });
}

/** Removes a file, or a folder with all that it holds. It follows no link. */
export async function discard(folder: string): Promise<void> {
  const remove = () => rm(osPath(folder), { recursive: true, force: true, maxRetries: 3 });
  await remove().catch((error: unknown) => {
    if (!isDenied(error)) throw error;
    unlock(folder);
    return remove();
  });
}

process.once('exit', () => {
  for (const folder of live) removeFolder(folder);
});

/** Removes the folders of processes that died without doing so. */
async function sweep(parent: string, prefix: string): Promise<void> {
  for (const name of namesIn(parent).filter((one) => one.startsWith(prefix))) {
    const isOurs = statOf(join(parent, name))?.uid === (process.getuid?.() ?? 0);
    if (isOurs && !processExists(Number.parseInt(name.slice(prefix.length), 10))) await discard(join(parent, name));
  }
}

/** An empty, owner-only temporary folder. It lasts until it is closed, or the process ends. */
export async function openScratchFolder(): Promise<string> {
  const parent = realPath(tmpdir());
  const prefix = `gatewright-trial-${hexOf(digestOfBytes(machine())).slice(0, 8)}-`;
  await sweep(parent, prefix);
  const folder = mkdtempSync(join(parent, `${prefix}${process.pid}-`));
  live.add(folder);
  return folder;
}

export async function closeScratchFolder(folder: string): Promise<void> {
  await discard(folder);
  live.delete(folder);
}

/** Does work in such a folder, which is gone afterwards whatever happens. */
export async function inScratchFolder<T>(work: (folder: string) => Promise<T>): Promise<T> {
  const folder = await openScratchFolder();
  try {
    return await work(folder);
  } finally {
    await closeScratchFolder(folder);
  }
}
