import { copyFileSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { basename, join, sep } from 'node:path';
import { realPath } from '../../host/files.js';
import { isToolCache } from '../../workspace/scan/installed.js';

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
      symlinkSync(isInstalled ? target : relocate(target), place, isBin ? 'file' : 'junction');
    }
  }
}
