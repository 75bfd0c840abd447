import type { Stats } from 'node:fs';
import { constants, copyFileSync, mkdirSync, readlinkSync, symlinkSync, utimesSync } from 'node:fs';
import { dirname, isAbsolute, resolve } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { osPath } from '../../host/file-names.js';
import { isDenied, namesIn, statOf } from '../../host/files.js';
import { within } from '../../host/paths.js';
import { discard } from '../../host/scratch-folder.js';
import { isToolCache } from '../../workspace/scan/installed.js';

const isCache = (name: string) => name === '__pycache__' || name === '.git' || isToolCache(name);

const isSameFile = (real: Stats, copy: Stats) =>
  real.size === copy.size && real.mode === copy.mode && Math.abs(real.mtimeMs - copy.mtimeMs) < 0.01;

/**
 * Makes `to` a copy of `from` again, and writes only what differs. A link that leaves `from` leads to where `relocate`
 * says. Tools' caches are left out, unless `isLeftOut` says otherwise.
 */
export async function mirror(
  from: string,
  to: string,
  relocate: (absolute: string) => string,
  isLeftOut = isCache,
): Promise<void> {
  function targetOf(link: string): string {
    const written = readlinkSync(osPath(link));
    const target = resolve(dirname(link), written);
    return !isAbsolute(written) && within(from, target) !== undefined ? written : relocate(target);
  }

  async function update(source: string, copy: string): Promise<void> {
    const real = statOf(source);
    const there = statOf(copy);
    const target = real?.isSymbolicLink() ? targetOf(source) : undefined;
    if (real?.isFile() && there && isSameFile(real, there)) return;
    if (target && there?.isSymbolicLink() && readlinkSync(osPath(copy)) === target) return;
    const isKept = real?.isDirectory() && there?.isDirectory() && (there.mode & 0o700) === 0o700;
    if (there && !isKept) await discard(copy);
    if (target) symlinkSync(target, osPath(copy), 'junction');
    else if (real?.isFile()) {
      copyFileSync(osPath(source), osPath(copy), constants.COPYFILE_FICLONE);
      utimesSync(osPath(copy), real.atimeMs / 1000, real.mtimeMs / 1000);
    } else if (real?.isDirectory()) await updateFolder(source, copy);
  }

  async function updateFolder(source: string, copy: string): Promise<void> {
    mkdirSync(osPath(copy), { recursive: true });
    const names = new Set(namesIn(source).filter((name) => !isLeftOut(name)));
    for (const name of namesIn(copy)) if (!names.has(name)) await discard(`${copy}/${name}`);
    for (const name of names) await update(`${source}/${name}`, `${copy}/${name}`).catch(unlessDenied);
    // The server goes on answering.
    await setImmediate();
  }

  await update(from, to);
}

/** What we may not read, the tests could not have read either. */
function unlessDenied(error: unknown): void {
  if (!isDenied(error)) throw error;
}

/** Whether anything in a folder, but for tools' caches, has been written since a time. */
export function isWrittenSince(path: string, time: number): boolean {
  const stats = statOf(path);
  if (!stats?.isDirectory()) return stats !== undefined && stats.ctimeMs >= time;
  try {
    return namesIn(path).some((name) => !isCache(name) && isWrittenSince(`${path}/${name}`, time));
  } catch (error) {
    unlessDenied(error);
    return false;
  }
}
