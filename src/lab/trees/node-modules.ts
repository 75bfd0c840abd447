import { copyFileSync, cpSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { basename, join, sep } from 'node:path';
import { namesIn, realPath, statOf } from '../../host/files.js';
import { isToolCache } from '../../workspace/scan/installed.js';

const SMALL_BYTES = 32 * 1024;
const known = new Map<string, boolean>();

/** Whether a package may find the project from its own real path, as module-alias does. A copy is safe only without dependencies. */
function looksAround(folder: string): boolean {
  const manifest = join(folder, 'package.json');
  const key = `${folder} ${statOf(manifest)?.ctimeMs}`;
  const small = (file: string) =>
    statOf(file)?.isFile() && (statOf(file)?.size ?? 0) < SMALL_BYTES ? readFileSync(file, 'utf8') : '';
  if (!known.has(key)) {
    const text = small(manifest);
    const main = /"main"\s*:\s*"([^"]+)"/.exec(text)?.[1] ?? 'index.js';
    const standsAlone = !/"(dependencies"\s*:\s*\{\s*"|bin")/.test(text) && namesIn(folder).length < 20;
    known.set(key, standsAlone && /__dirname|import\.meta\.(url|dirname)/.test(small(join(folder, main))));
  }
  return known.get(key) === true;
}

/**
 * Shares a `node_modules` folder entry by entry. A link to one of the project's own packages leads to the scratch
 * tree's copy. `relocate` gives the place in the tree of a path in the workspace.
 */
export function shareNodeModules(from: string, to: string, relocate: (absolute: string) => string): void {
  mkdirSync(to, { recursive: true });
  const isBin = basename(from) === '.bin';
  for (const entry of readdirSync(from, { withFileTypes: true })) {
    const { name } = entry;
    const source = join(from, name);
    const place = join(to, name);
    if (isToolCache(name)) continue;
    if (entry.isDirectory() && (name.startsWith('@') || name === '.bin')) shareNodeModules(source, place, relocate);
    else if (entry.isFile()) copyFileSync(source, place);
    else {
      const target = entry.isSymbolicLink() ? realPath(source) : source;
      const isInstalled = target.split(sep).includes('node_modules');
      if (isInstalled && !isBin && !name.startsWith('.') && looksAround(target))
        cpSync(target, place, { recursive: true });
      else symlinkSync(isInstalled ? target : relocate(target), place, isBin ? 'file' : 'junction');
    }
  }
}
